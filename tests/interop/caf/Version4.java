import com.hpe.caf.api.Codec;
import com.hpe.caf.api.DecodeMethod;
import com.hpe.caf.api.worker.QueueTaskMessage;
import com.hpe.caf.api.worker.TaskStatus;
import com.hpe.caf.codec.JsonCodec;
import com.hpe.caf.worker.document.DocumentWorkerDocumentTask;
import java.util.Map;

/** `send` wraps the payload on stdin in a version 4 message. `read` reads such a message strictly, and writes it again. */
public class Version4 {
    public static void main(String[] arguments) throws Exception {
        Codec codec = new JsonCodec();
        byte[] input = System.in.readAllBytes();
        QueueTaskMessage message;
        if (arguments[0].equals("send")) {
            message = new QueueTaskMessage(
                "t7", "DocumentWorkerTask", 1, payload(codec, input), TaskStatus.NEW_TASK, Map.of("k", new byte[1]), "w-in");
        } else {
            message = codec.deserialise(input, QueueTaskMessage.class, DecodeMethod.STRICT);
            message.setTaskData(payload(codec, codec.serialise(message.getTaskData())));
        }
        System.out.write(codec.serialise(message));
        System.out.flush();
    }

    private static DocumentWorkerDocumentTask payload(Codec codec, byte[] json) throws Exception {
        return codec.deserialise(json, DocumentWorkerDocumentTask.class, DecodeMethod.STRICT);
    }
}
