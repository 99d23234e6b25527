import java.nio.file.Path;
import org.apache.lucene.analysis.Analyzer;
import org.apache.lucene.analysis.CharArraySet;
import org.apache.lucene.analysis.cjk.CJKAnalyzer;
import org.apache.lucene.analysis.cn.smart.SmartChineseAnalyzer;
import org.apache.lucene.analysis.en.EnglishAnalyzer;

/** Lucene as a benchmark peer. ../README.md describes the commands. */
public final class Peer {
  public static void main(String[] args) throws Exception {
    if (args.length == 4 && args[0].equals("search-vectors")) {
      Vectors.serve(Path.of(args[2]), Path.of(args[3]));
      return;
    }
    String report =
        switch (args.length == 0 ? "" : args[0] + "/" + args.length) {
          case "index/4" -> Indexer.build(analyzer(args[1]), Path.of(args[2]), Path.of(args[3]));
          case "update/5" ->
              Updater.apply(analyzer(args[1]), Path.of(args[2]), Path.of(args[3]), Path.of(args[4]));
          case "merge/2" -> Indexer.merge(Path.of(args[1]));
          case "search/5" -> Search.run(analyzer(args[1]), Path.of(args[2]), Path.of(args[3]), Path.of(args[4]));
          case "index-vectors/4" -> Vectors.build(args[1], Path.of(args[2]), Path.of(args[3]));
          default ->
              throw new IllegalArgumentException(
                  "usage: index CASE DIR BLOCKS | update CASE DIR EDITED COUNTED | merge DIR | search CASE DIR WARM TIMED"
                      + " | index-vectors KIND DIR ROWS | search-vectors KIND DIR QUERIES");
        };
    System.out.println(report);
  }

  private static Analyzer analyzer(String name) {
    return switch (name) {
      case "english" -> new EnglishAnalyzer();
      case "bigrams" -> new CJKAnalyzer(CharArraySet.EMPTY_SET);
      case "dictionary" -> new SmartChineseAnalyzer();
      default -> throw new IllegalArgumentException("no case " + name);
    };
  }

  /** Reads a whole number from the environment, so that settings can be tried without a rebuild. */
  static int setting(String name, int fallback) {
    String text = System.getenv(name);
    return text == null ? fallback : Integer.parseInt(text);
  }
}
