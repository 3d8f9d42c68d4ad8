import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.minio.GetObjectArgs;
import io.minio.MinioClient;
import io.minio.PutObjectArgs;
import io.minio.StatObjectArgs;
import io.minio.errors.ErrorResponseException;
import jakarta.jms.Connection;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import jakarta.jms.TextMessage;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;
import org.apache.pdfbox.Loader;
import org.apache.pdfbox.pdmodel.PDDocument;
import org.apache.pdfbox.text.PDFTextStripper;
import org.apache.qpid.jms.JmsConnectionFactory;

/**
 * The Java service's design, for digital PDFs on RabbitMQ: one consumer, one document at a time. It does less than
 * the real one (no temporary file, no log line), so that any error in the comparison is in Java's favour.
 */
public final class Baseline {
    private static final ObjectMapper JSON = new ObjectMapper();

    public static void main(String[] arguments) throws Exception {
        Properties settings = new Properties();
        settings.load(Files.newBufferedReader(Path.of(arguments[0])));
        MinioClient store = MinioClient.builder()
                .endpoint(settings.getProperty("s3_endpoint"))
                .region(settings.getProperty("s3_region"))
                .credentials(settings.getProperty("s3_access_key"), settings.getProperty("s3_secret_key"))
                .build();
        Connection connection = new JmsConnectionFactory("guest", "guest", arguments[1]).createConnection();
        Session session = connection.createSession(Session.CLIENT_ACKNOWLEDGE);
        MessageConsumer commands =
                session.createConsumer(session.createQueue("/queues/" + settings.getProperty("input_queue")));
        MessageProducer events =
                session.createProducer(session.createQueue("/queues/" + settings.getProperty("output_queue")));
        connection.start();
        while (true) {
            TextMessage message = (TextMessage) commands.receive();
            JsonNode command = JSON.readTree(message.getText());
            TextMessage event = session.createTextMessage(extract(store, command));
            event.setStringProperty("tenantUUID", command.get("organizationId").asText());
            events.send(event);
            message.acknowledge();
        }
    }

    private static String extract(MinioClient store, JsonNode command) throws Exception {
        long started = System.currentTimeMillis();
        String location = command.get("location").asText();
        String bucket = location.substring(location.lastIndexOf('/') + 1);
        String key = command.get("serverFilename").asText();
        int name = key.lastIndexOf('/') + 1;
        String textKey = key.substring(0, name) + "extracted-text/" + key.substring(name, key.lastIndexOf('.')) + ".txt";
        int pages = 0;
        if (!exists(store, bucket, textKey)) {
            try (InputStream source = store.getObject(GetObjectArgs.builder().bucket(bucket).object(key).build());
                    PDDocument document = Loader.loadPDF(source.readAllBytes())) {
                PDFTextStripper stripper = new PDFTextStripper();
                stripper.setSortByPosition(true);
                byte[] text = stripper.getText(document).getBytes(StandardCharsets.UTF_8);
                pages = document.getNumberOfPages();
                store.putObject(PutObjectArgs.builder().bucket(bucket).object(textKey).contentType("text/plain")
                        .stream(new ByteArrayInputStream(text), text.length, -1).build());
            }
        }
        return JSON.createObjectNode()
                .put("documentUUID", command.get("UUID").asText())
                .put("entityUUID", command.get("entityUUID").asText())
                .put("tenantUUID", command.get("organizationId").asText())
                .put("textRef", textKey)
                .put("textBucket", bucket)
                .put("engineUsed", "PDFBOX")
                .put("pageCount", pages)
                .put("confidence", 1.0)
                .put("detectedLanguage", "eng")
                .put("processingTimeMs", System.currentTimeMillis() - started)
                .put("success", true)
                .toString();
    }

    private static boolean exists(MinioClient store, String bucket, String key) throws Exception {
        try {
            store.statObject(StatObjectArgs.builder().bucket(bucket).object(key).build());
            return true;
        } catch (ErrorResponseException missing) {
            return false;
        }
    }
}
