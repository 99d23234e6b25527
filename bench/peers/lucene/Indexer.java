import java.io.DataInputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import org.apache.lucene.analysis.Analyzer;
import org.apache.lucene.codecs.lucene104.Lucene104Codec;
import org.apache.lucene.index.IndexWriter;
import org.apache.lucene.index.IndexWriterConfig;
import org.apache.lucene.index.NoMergePolicy;
import org.apache.lucene.index.SegmentInfos;
import org.apache.lucene.store.Directory;
import org.apache.lucene.store.FSDirectory;

/** Builds an index from a corpus's blocks file. */
final class Indexer {
  static String build(Analyzer analyzer, Path dir, Path blocks) throws Exception {
    int threads = Runtime.getRuntime().availableProcessors();
    IndexWriterConfig config =
        new IndexWriterConfig(analyzer)
            .setOpenMode(IndexWriterConfig.OpenMode.CREATE)
            .setRAMBufferSizeMB(threads * Peer.setting("PEER_BUFFER_MB", 256))
            .setMergePolicy(NoMergePolicy.INSTANCE)
            .setUseCompoundFile(false);
    if (Peer.setting("PEER_COMPACT", 0) == 1) {
      config.setCodec(new Lucene104Codec(Lucene104Codec.Mode.BEST_COMPRESSION));
    }
    Directory directory = FSDirectory.open(dir);
    try (var writer = new IndexWriter(directory, config);
        var input = new DataInputStream(new FileInputStream(blocks.toFile()));
        var pool = Executors.newFixedThreadPool(threads)) {
      Callable<Boolean> work =
          () -> {
            for (Block block = new Block(); block.read(input); ) {
              writer.addBatch(block);
            }
            // The commit would flush the threads' buffers one after another.
            return writer.flushNextBuffer();
          };
      for (var done : pool.invokeAll(Collections.nCopies(threads, work))) {
        done.get();
      }
    }
    return report(directory);
  }

  /** Merges the index into one segment. */
  static String merge(Path dir) throws IOException {
    Directory directory = FSDirectory.open(dir);
    IndexWriterConfig config = new IndexWriterConfig();
    config.getMergePolicy().setNoCFSRatio(0);
    try (var writer = new IndexWriter(directory, config)) {
      writer.forceMerge(1);
    }
    return report(directory);
  }

  private static String report(Directory directory) throws IOException {
    SegmentInfos commit = SegmentInfos.readLatestCommit(directory);
    return "{\"indexed\":" + commit.totalMaxDoc() + ",\"segments\":" + commit.size() + "}";
  }
}
