import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.pdfbox.Loader;
import org.apache.pdfbox.pdmodel.PDDocument;
import org.apache.pdfbox.text.PDFTextStripper;

/** Usage: PdfBoxText OUT_DIR FILE... Writes PDFBox's text, sorted by position, with a form feed after each page. */
public class PdfBoxText {
    public static void main(String[] arguments) throws Exception {
        for (int i = 1; i < arguments.length; i++) {
            File file = new File(arguments[i]);
            try (PDDocument document = Loader.loadPDF(file)) {
                PDFTextStripper stripper = new PDFTextStripper();
                stripper.setSortByPosition(true);
                stripper.setPageEnd("\n\f");
                Path target = Path.of(arguments[0], file.getName().replaceFirst("\\.pdf$", ".txt"));
                Files.write(target, stripper.getText(document).getBytes("UTF-8"));
            }
        }
    }
}
