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
import org.apache.lucene.store.FSDirectory;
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
  private long idSum; // keeps the compiler from dropping the reading of ids

  private Search(Analyzer analyzer, Path dir) throws IOException {
    this.analyzer = analyzer;
    searcher = new IndexSearcher(DirectoryReader.open(FSDirectory.open(dir)));
    searcher.setQueryCache(null);
  }

  static String run(Analyzer analyzer, Path dir, Path queries) throws IOException {
    Map<String, List<String>> classes = new TreeMap<>();
    for (String line : Files.readAllLines(queries)) {
      String[] parts = line.split("\t", 2);
      if (parts.length < 2) {
        throw new IOException("no tab in query line " + line);
      }
      classes.computeIfAbsent(parts[0], name -> new ArrayList<>()).add(parts[1]);
    }
    Search search = new Search(analyzer, dir);
    for (var kind : classes.entrySet()) {
      search.repeat(kind.getKey(), kind.getValue(), Peer.setting("PEER_WARM_MS", 2000));
    }
    StringJoiner report = new StringJoiner(",", "{", "}");
    for (var kind : classes.entrySet()) {
      String result = search.repeat(kind.getKey(), kind.getValue(), Peer.setting("PEER_MEASURE_MS", 2000));
      report.add("\"" + kind.getKey() + "\":" + result);
    }
    return report.toString();
  }

  /** Makes whole passes over the queries until the time is over. */
  private String repeat(String kind, List<String> texts, int atLeastMillis) throws IOException {
    long start = System.nanoTime();
    for (long done = texts.size(); ; done += texts.size()) {
      long total = 0;
      for (String text : texts) {
        total += search(kind, text);
      }
      double seconds = (System.nanoTime() - start) / 1e9;
      if (seconds * 1000 >= atLeastMillis) {
        return "{\"queries\":" + texts.size() + ",\"qps\":" + done / seconds + ",\"total\":" + total + "}";
      }
    }
  }

  /** Finds the ids of the best hits, and returns the number of matches up to EXACT_TOTAL. */
  private long search(String kind, String text) throws IOException {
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
      idSum += ids.longValue();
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
