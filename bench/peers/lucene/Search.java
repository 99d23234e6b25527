import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;
import org.apache.lucene.analysis.Analyzer;
import org.apache.lucene.analysis.TokenStream;
import org.apache.lucene.analysis.tokenattributes.PositionIncrementAttribute;
import org.apache.lucene.analysis.tokenattributes.TermToBytesRefAttribute;
import org.apache.lucene.document.NumericDocValuesField;
import org.apache.lucene.index.DirectoryReader;
import org.apache.lucene.index.LeafReaderContext;
import org.apache.lucene.index.NumericDocValues;
import org.apache.lucene.index.ReaderUtil;
import org.apache.lucene.index.Term;
import org.apache.lucene.search.BooleanClause.Occur;
import org.apache.lucene.search.BooleanQuery;
import org.apache.lucene.search.IndexSearcher;
import org.apache.lucene.search.PhraseQuery;
import org.apache.lucene.search.Query;
import org.apache.lucene.search.ScoreDoc;
import org.apache.lucene.search.Sort;
import org.apache.lucene.search.SortField;
import org.apache.lucene.search.TermQuery;
import org.apache.lucene.search.TopDocs;
import org.apache.lucene.store.MMapDirectory;
import org.apache.lucene.util.BytesRef;

/** Times the classes of a query file on one thread. */
final class Search {
  private static final int HITS = 10;
  private static final int EXACT_TOTAL = 1000; // IndexSearcher counts this far before it prunes
  private static final long MIN_VIEWS = 100_000;
  private static final long MAX_VIEWS = 10_000_000;
  private static final Sort BY_VIEWS = new Sort(new SortField("views", SortField.Type.LONG, true));

  private record Word(BytesRef term, int position) {}

  private final Analyzer analyzer;
  private final IndexSearcher searcher;

  private Search(Analyzer analyzer, Path dir) throws IOException {
    this.analyzer = analyzer;
    MMapDirectory files = new MMapDirectory(dir);
    files.setPreload(MMapDirectory.ALL_FILES);
    searcher = new IndexSearcher(DirectoryReader.open(files));
    searcher.setQueryCache(null);
  }

  static String run(Analyzer analyzer, Path dir, Path warm, Path timed) throws IOException {
    Search search = new Search(analyzer, dir);
    long warmUntil = System.currentTimeMillis() + Peer.setting("PEER_WARM_MS", 12_000);
    do {
      search.passes(warm);
    } while (System.currentTimeMillis() < warmUntil);
    return search.passes(timed);
  }

  private String passes(Path queries) throws IOException {
    Map<String, List<String>> classes = new TreeMap<>();
    for (String line : Files.readAllLines(queries)) {
      String[] parts = line.split("\t", 2);
      if (parts.length < 2) {
        throw new IOException("no tab in query line " + line);
      }
      classes.computeIfAbsent(parts[0], name -> new ArrayList<>()).add(parts[1]);
    }
    StringJoiner report = new StringJoiner(",", "{", "}");
    for (var kind : classes.entrySet()) {
      report.add("\"" + kind.getKey() + "\":" + pass(kind.getKey(), kind.getValue()));
    }
    return report.toString();
  }

  private String pass(String kind, List<String> texts) throws IOException {
    long start = System.nanoTime();
    long total = 0;
    List<List<Long>> hits = new ArrayList<>();
    for (String text : texts) {
      hits.add(new ArrayList<>(HITS));
      total += search(kind, text, hits.getLast());
    }
    double qps = texts.size() * 1e9 / (System.nanoTime() - start);
    return "{\"qps\":" + qps + ",\"total\":" + total + ",\"hits\":" + hits + "}";
  }

  /** Adds the ids of the best hits to found, and returns the number of matches up to EXACT_TOTAL. */
  private long search(String kind, String text, List<Long> found) throws IOException {
    List<Word> words = analyze(text);
    if (words.isEmpty()) {
      return 0;
    }
    Query query = buildQuery(kind, words);
    TopDocs top = kind.equals("sorted") ? searcher.search(query, HITS, BY_VIEWS) : searcher.search(query, HITS);
    List<LeafReaderContext> leaves = searcher.getLeafContexts();
    for (ScoreDoc hit : top.scoreDocs) {
      LeafReaderContext leaf = leaves.get(ReaderUtil.subIndex(hit.doc, leaves));
      NumericDocValues ids = leaf.reader().getNumericDocValues("id");
      ids.advanceExact(hit.doc - leaf.docBase);
      found.add(ids.longValue());
    }
    return Math.min(top.totalHits.value(), EXACT_TOTAL);
  }

  private List<Word> analyze(String text) throws IOException {
    List<Word> words = new ArrayList<>();
    try (TokenStream tokens = analyzer.tokenStream("body", text)) {
      var term = tokens.getAttribute(TermToBytesRefAttribute.class);
      var increment = tokens.addAttribute(PositionIncrementAttribute.class);
      tokens.reset();
      for (int position = -1; tokens.incrementToken(); ) {
        position += increment.getPositionIncrement();
        words.add(new Word(BytesRef.deepCopyOf(term.getBytesRef()), position));
      }
      tokens.end();
    }
    return words;
  }

  private static Query buildQuery(String kind, List<Word> words) {
    return switch (kind) {
      case "term", "all", "sorted" -> combine(words, Occur.MUST).build();
      case "any" -> combine(words, Occur.SHOULD).build();
      case "phrase" -> either(phrase("title", words), phrase("body", words));
      case "filtered" ->
          combine(words, Occur.MUST)
              .add(NumericDocValuesField.newSlowRangeQuery("views", MIN_VIEWS, MAX_VIEWS), Occur.FILTER)
              .build();
      default -> throw new IllegalArgumentException("no query class " + kind);
    };
  }

  private static BooleanQuery.Builder combine(List<Word> words, Occur occur) {
    BooleanQuery.Builder query = new BooleanQuery.Builder();
    for (Word word : words) {
      Query inTitle = new TermQuery(new Term("title", word.term()));
      query.add(either(inTitle, new TermQuery(new Term("body", word.term()))), occur);
    }
    return query;
  }

  private static Query phrase(String field, List<Word> words) {
    PhraseQuery.Builder query = new PhraseQuery.Builder();
    for (Word word : words) {
      query.add(new Term(field, word.term()), word.position());
    }
    return query.build();
  }

  private static Query either(Query a, Query b) {
    return new BooleanQuery.Builder().add(a, Occur.SHOULD).add(b, Occur.SHOULD).build();
  }
}
