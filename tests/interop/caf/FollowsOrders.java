import com.hpe.caf.api.worker.DataStore;
import com.hpe.caf.api.worker.DataStoreException;
import com.hpe.caf.worker.document.extensibility.DocumentWorker;
import com.hpe.caf.worker.document.extensibility.DocumentWorkerFactory;
import com.hpe.caf.worker.document.model.*;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.Objects;

/** FollowsOrders of tests/wire/caf/workers.py, written for the Java framework. */
public class FollowsOrders implements DocumentWorkerFactory, DocumentWorker {
    private DataStore store;

    @Override
    public DocumentWorker createDocumentWorker(Application application) {
        store = application.getService(DataStore.class);
        return this;
    }

    @Override
    public void checkHealth(HealthMonitor monitor) {}

    @Override
    public void processDocument(Document document) {
        String orders = "DO" + Objects.requireNonNullElse(document.getCustomData("step"), "");
        for (String order : document.getField(orders).getStringValues()) {
            String[] words = (order + "::").split(":", -1);
            try {
                obey(document, words[0], words[1], words[2]);
            } catch (IOException | DataStoreException error) {
                throw new IllegalStateException(error);
            }
        }
    }

    private void obey(Document document, String verb, String name, String text) throws IOException, DataStoreException {
        Field field = document.getField(name);
        Response response = document.getTask().getResponse();
        byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
        switch (verb) {
            case "add" -> field.add(text);
            case "set" -> field.set(text);
            case "clear" -> field.clear();
            case "bytes" -> field.add(bytes);
            case "copy" -> field.getStringValues().forEach(document.getField(text)::add);
            case "write" -> field.addReference(store.store(bytes, "tenant/a"));
            case "read" -> {
                for (FieldValue value : field.getValues()) {
                    try (InputStream stream = value.openInputStream()) {
                        document.getField(text).add(new String(stream.readAllBytes(), StandardCharsets.UTF_8));
                    }
                }
            }
            case "fail" -> document.addFailure(name, text);
            case "clear-failures" -> document.getFailures().clear();
            case "reference" -> document.setReference(name);
            case "child" -> document.getSubdocuments().add(name).getField("DO").add("add:BORN:" + text);
            case "delete" -> ((Subdocument) document).delete();
            case "custom" -> response.getCustomData().put(name, text);
            case "success" -> response.getSuccessQueue().set(name);
            case "failure" -> response.getFailureQueue().set(name);
            case "disable-queue" -> response.getSuccessQueue().disable();
            default -> throw new IllegalArgumentException(verb);
        }
    }
}
