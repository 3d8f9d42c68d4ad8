import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.Executors;
import org.apache.tika.io.TikaInputStream;
import org.apache.tika.metadata.Metadata;
import org.apache.tika.parser.AutoDetectParser;
import org.apache.tika.parser.ParseContext;
import org.apache.tika.parser.pdf.PDFParserConfig;
import org.apache.tika.sax.BodyContentHandler;

/** Tika's standard parsers behind the JDK's HTTP server, with OCR off. It does less for a request than tika-server. */
public class TikaHttp {
    private static final AutoDetectParser PARSER = new AutoDetectParser();

    public static void main(String[] arguments) throws IOException {
        System.setProperty("sun.net.httpserver.nodelay", "true");
        var address = new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(arguments[0]));
        HttpServer server = HttpServer.create(address, 64);
        server.createContext("/tika", TikaHttp::handle);
        server.setExecutor(Executors.newCachedThreadPool());
        server.start();
    }

    private static void handle(HttpExchange exchange) throws IOException {
        byte[] file = exchange.getRequestBody().readAllBytes();
        byte[] reply = (file.length == 0 ? "ready" : extract(file)).getBytes(StandardCharsets.UTF_8);
        exchange.sendResponseHeaders(200, reply.length);
        exchange.getResponseBody().write(reply);
        exchange.close();
    }

    private static String extract(byte[] file) throws IOException {
        var pdfConfig = new PDFParserConfig();
        pdfConfig.setOcrStrategy(PDFParserConfig.OCR_STRATEGY.NO_OCR);
        var context = new ParseContext();
        context.set(PDFParserConfig.class, pdfConfig);
        var text = new BodyContentHandler(-1);
        try (var stream = TikaInputStream.get(file)) {
            PARSER.parse(stream, text, new Metadata(), context);
        } catch (Exception error) {
            throw new IOException(error);
        }
        return text.toString();
    }
}
