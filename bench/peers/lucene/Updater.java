import java.io.DataInputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Executors;
import org.apache.lucene.analysis.Analyzer;
import org.apache.lucene.document.NumericDocValuesField;
import org.apache.lucene.index.DirectoryReader;
import org.apache.lucene.index.IndexWriter;
import org.apache.lucene.index.IndexWriterConfig;
import org.apache.lucene.index.LeafReader;
import org.apache.lucene.index.LeafReaderContext;
import org.apache.lucene.index.NoMergePolicy;
import org.apache.lucene.index.NumericDocValues;
import org.apache.lucene.store.Directory;
import org.apache.lucene.store.FSDirectory;
import org.apache.lucene.util.Bits;

/** Replaces the documents whose texts changed, and updates the views of others in place. */
final class Updater {
  static String apply(Analyzer analyzer, Path dir, Path edited, Path counted) throws Exception {
    IndexWriterConfig config =
        new IndexWriterConfig(analyzer)
            .setRAMBufferSizeMB(Peer.setting("PEER_BUFFER_MB", 256))
            .setMergePolicy(NoMergePolicy.INSTANCE)
            .setUseCompoundFile(false);
    Directory directory = FSDirectory.open(dir);
    try (var writer = new IndexWriter(directory, config);
        var before = DirectoryReader.open(writer);
        var pool = Executors.newSingleThreadExecutor()) {
      var adding = pool.submit(() -> add(writer, edited));
      change(writer, before, readViews(edited), readViews(counted));
      adding.get();
    }
    try (var after = DirectoryReader.open(directory)) {
      return "{\"indexed\":" + after.numDocs() + ",\"views\":" + sumViews(after) + "}";
    }
  }

  private static boolean add(IndexWriter writer, Path blocks) throws IOException {
    try (var input = new DataInputStream(new FileInputStream(blocks.toFile()))) {
      for (Block block = new Block(); block.read(input); ) {
        writer.addBatch(block);
      }
    }
    return writer.flushNextBuffer();
  }

  private static Map<Long, Long> readViews(Path blocks) throws IOException {
    Map<Long, Long> views = new HashMap<>();
    try (var input = new DataInputStream(new FileInputStream(blocks.toFile()))) {
      for (Block block = new Block(); block.read(input); ) {
        for (int doc = 0; doc < block.numDocs(); doc++) {
          views.put(block.id(doc), block.views(doc));
        }
      }
    }
    return views;
  }

  // One pass over the id column spares the full build a term for each id.
  private static void change(
      IndexWriter writer, DirectoryReader before, Map<Long, Long> edited, Map<Long, Long> counted)
      throws IOException {
    for (LeafReaderContext leaf : before.leaves()) {
      LeafReader segment = leaf.reader();
      NumericDocValues ids = segment.getNumericDocValues("id");
      for (int doc; (doc = ids.nextDoc()) != NumericDocValues.NO_MORE_DOCS; ) {
        Long id = ids.longValue();
        Long views = counted.get(id);
        if (views != null) {
          writer.tryUpdateDocValue(segment, doc, new NumericDocValuesField("views", views));
        } else if (edited.containsKey(id)) {
          writer.tryDeleteDocument(segment, doc);
        }
      }
    }
  }

  /** Shows that the changes took effect. */
  private static long sumViews(DirectoryReader reader) throws IOException {
    long sum = 0;
    for (LeafReaderContext leaf : reader.leaves()) {
      Bits live = leaf.reader().getLiveDocs();
      NumericDocValues views = leaf.reader().getNumericDocValues("views");
      for (int doc; (doc = views.nextDoc()) != NumericDocValues.NO_MORE_DOCS; ) {
        sum += live == null || live.get(doc) ? views.longValue() : 0;
      }
    }
    return sum;
  }
}
