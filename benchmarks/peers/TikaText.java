import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Scanner;
import org.apache.tika.exception.TikaException;
import org.apache.tika.io.TikaInputStream;
import org.apache.tika.metadata.Metadata;
import org.apache.tika.parser.AutoDetectParser;
import org.apache.tika.parser.ParseContext;
import org.apache.tika.parser.Parser;
import org.apache.tika.parser.ocr.TesseractOCRConfig;
import org.apache.tika.sax.BodyContentHandler;

/**
 * Usage: TikaText FILE... For each number on stdin, reads the files and their attachments that many times, without OCR,
 * and prints the CPU seconds that this took.
 */
public class TikaText {
    public static void main(String[] arguments) throws Exception {
        List<byte[]> files = new ArrayList<>();
        for (String name : arguments) {
            files.add(Files.readAllBytes(Path.of(name)));
        }
        Parser parser = new AutoDetectParser();
        var system = ManagementFactory.getPlatformMXBean(com.sun.management.OperatingSystemMXBean.class);
        Scanner requests = new Scanner(System.in);
        while (requests.hasNextInt()) {
            int passes = requests.nextInt();
            long before = system.getProcessCpuTime();
            for (int pass = 0; pass < passes; pass++) {
                for (byte[] file : files) {
                    read(parser, file);
                }
            }
            System.out.println("seconds " + (system.getProcessCpuTime() - before) / 1e9);
        }
    }

    private static String read(Parser parser, byte[] file) throws Exception {
        TesseractOCRConfig ocr = new TesseractOCRConfig();
        ocr.setSkipOcr(true);
        ParseContext context = new ParseContext();
        context.set(TesseractOCRConfig.class, ocr);
        context.set(Parser.class, parser);
        BodyContentHandler text = new BodyContentHandler(-1);
        try (TikaInputStream stream = TikaInputStream.get(file)) {
            parser.parse(stream, text, new Metadata(), context);
        } catch (TikaException refusal) {
            return "";  // Tika refuses strict XLSX, for one. That makes its time shorter, not longer.
        }
        return text.toString();
    }
}
