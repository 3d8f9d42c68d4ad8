import static java.nio.charset.StandardCharsets.UTF_8;

import jakarta.jms.BytesMessage;
import jakarta.jms.DeliveryMode;
import jakarta.jms.Message;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import jakarta.jms.TextMessage;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.qpid.jms.JmsConnectionFactory;

/** A Qpid JMS client that jms.py drives. Each request, and each answer, is one form-encoded line. */
public class JmsClient {
    /** Argument: the connection URL. */
    public static void main(String[] args) throws Exception {
        try (var connection = new JmsConnectionFactory(args[0]).createConnection()) {
            connection.start();
            var session = connection.createSession(Session.AUTO_ACKNOWLEDGE);
            var input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
            for (String line; (line = input.readLine()) != null; ) {
                var request = parse(line);
                var answer = request.containsKey("kind") ? send(session, request) : receive(session, request);
                System.out.println(answer.entrySet().stream()
                        .map(each -> URLEncoder.encode(each.getKey(), UTF_8) + "=" + URLEncoder.encode(each.getValue(), UTF_8))
                        .collect(Collectors.joining("&")));
            }
        }
    }

    static Map<String, String> parse(String line) {
        var fields = new HashMap<String, String>();
        for (String field : line.split("&")) {
            String[] pair = field.split("=", 2);
            fields.put(URLDecoder.decode(pair[0], UTF_8), URLDecoder.decode(pair[1], UTF_8));
        }
        return fields;
    }

    static Map<String, String> send(Session session, Map<String, String> request) throws Exception {
        Message message = create(session, request.get("kind"), request.get("body"));
        for (var field : request.entrySet()) {
            String[] key = field.getKey().split(":", 2);
            switch (key[0]) {
                case "String" -> message.setStringProperty(key[1], field.getValue());
                case "Integer" -> message.setIntProperty(key[1], Integer.parseInt(field.getValue()));
                case "Boolean" -> message.setBooleanProperty(key[1], Boolean.parseBoolean(field.getValue()));
                case "correlation_id" -> message.setJMSCorrelationID(field.getValue());
                case "reply_to" -> message.setJMSReplyTo(session.createQueue(field.getValue()));
                default -> {}
            }
        }
        try (var producer = session.createProducer(session.createQueue(request.get("queue")))) {
            producer.send(message);
        }
        return Map.of();
    }

    static Message create(Session session, String kind, String body) throws Exception {
        if (kind.equals("BytesMessage")) {
            var message = session.createBytesMessage();
            message.writeBytes(body.getBytes(UTF_8));
            return message;
        }
        if (kind.equals("MapMessage")) {
            var message = session.createMapMessage();
            message.setString("body", body);
            return message;
        }
        return session.createTextMessage(body);
    }

    static Map<String, String> receive(Session session, Map<String, String> request) throws Exception {
        Message message;
        try (var consumer = session.createConsumer(session.createQueue(request.get("queue")), request.get("selector"))) {
            message = consumer.receive(Long.parseLong(request.get("milliseconds")));
        }
        var answer = new HashMap<String, String>();
        if (message == null) {
            return answer;
        }
        if (message instanceof TextMessage text) {
            answer.putAll(Map.of("kind", "TextMessage", "body", text.getText()));
        } else {
            byte[] bytes = ((BytesMessage) message).getBody(byte[].class);
            answer.putAll(Map.of("kind", "BytesMessage", "body", new String(bytes, UTF_8)));
        }
        answer.put("durable", String.valueOf(message.getJMSDeliveryMode() == DeliveryMode.PERSISTENT));
        if (message.getJMSCorrelationID() != null) {
            answer.put("correlation_id", message.getJMSCorrelationID());
        }
        if (message.getJMSReplyTo() instanceof Queue queue) {
            answer.put("reply_to", queue.getQueueName());
        }
        for (var names = message.getPropertyNames(); names.hasMoreElements(); ) {
            String name = (String) names.nextElement();
            Object value = message.getObjectProperty(name);
            if (value != null) {
                answer.put(value.getClass().getSimpleName() + ":" + name, value.toString());
            }
        }
        return answer;
    }
}
