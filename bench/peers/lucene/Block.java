import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.stream.Stream;
import org.apache.lucene.document.FieldType;
import org.apache.lucene.document.NumericDocValuesField;
import org.apache.lucene.document.StringField;
import org.apache.lucene.document.TextField;
import org.apache.lucene.document.column.BinaryColumn;
import org.apache.lucene.document.column.Column;
import org.apache.lucene.document.column.ColumnBatch;
import org.apache.lucene.document.column.LongColumn;
import org.apache.lucene.document.column.LongTupleCursor;
import org.apache.lucene.document.column.LongValuesCursor;
import org.apache.lucene.document.column.ObjectTupleCursor;
import org.apache.lucene.index.DocValuesSkipIndexType;
import org.apache.lucene.index.DocValuesType;
import org.apache.lucene.search.DocIdSetIterator;
import org.apache.lucene.util.ArrayUtil;
import org.apache.lucene.util.BytesRef;

/** One block of a corpus, reused from read to read, in the columnar form that Lucene takes in bulk. */
final class Block extends ColumnBatch {
  private static final FieldType NUMBER = new FieldType(NumericDocValuesField.TYPE);
  private static final FieldType KEYWORD = new FieldType(StringField.TYPE_NOT_STORED);

  static {
    // Lucene cannot update a column in place if it has a skip index.
    if (Peer.setting("PEER_UPDATABLE", 0) == 0) {
      NUMBER.setDocValuesSkipIndexType(DocValuesSkipIndexType.RANGE);
    }
    NUMBER.freeze();
    KEYWORD.setDocValuesType(DocValuesType.SORTED);
    KEYWORD.freeze();
  }

  // The score's bits sort as its value does, since it is never negative.
  private final List<Numbers> numbers =
      List.of(new Numbers("id"), new Numbers("views"), new Numbers("published"), new Numbers("score"));
  private final List<Texts> texts =
      List.of(
          new Texts("category", KEYWORD),
          new Texts("title", TextField.TYPE_STORED),
          new Texts("body", TextField.TYPE_STORED));
  private byte[] bytes = new byte[0];
  private int size;

  /** Replaces the contents with the next block of a shared input, or returns false at its end. */
  boolean read(DataInputStream input) throws IOException {
    int length;
    synchronized (input) {
      try {
        length = Integer.reverseBytes(input.readInt());
      } catch (EOFException end) {
        return false;
      }
      bytes = ArrayUtil.growNoCopy(bytes, length);
      input.readFully(bytes, 0, length);
    }
    ByteBuffer rest = ByteBuffer.wrap(bytes, 0, length).order(ByteOrder.LITTLE_ENDIAN);
    for (size = 0; rest.hasRemaining(); size++) {
      for (Numbers column : numbers) {
        column.take(rest);
      }
      for (Texts column : texts) {
        column.take(rest);
      }
    }
    return true;
  }

  long id(int doc) {
    return numbers.get(0).values[doc];
  }

  long views(int doc) {
    return numbers.get(1).values[doc];
  }

  @Override
  public int numDocs() {
    return size;
  }

  @Override
  public Iterable<Column> columns() {
    return Stream.<Column>concat(numbers.stream(), texts.stream()).toList();
  }

  private final class Numbers extends LongColumn {
    private long[] values = new long[0];

    Numbers(String name) {
      super(name, NUMBER, Density.DENSE);
    }

    void take(ByteBuffer rest) {
      values = ArrayUtil.grow(values, size + 1);
      values[size] = rest.getLong();
    }

    @Override
    public LongTupleCursor tuples() {
      throw new UnsupportedOperationException("a dense column of doc values is read in bulk");
    }

    @Override
    public LongValuesCursor values() {
      return new LongValuesCursor(size) {
        private int next;

        @Override
        public long nextLong() {
          return values[next++];
        }

        @Override
        public void fillDocValues(long[] into, int offset, int length) {
          System.arraycopy(values, next, into, offset, length);
          next += length;
        }
      };
    }
  }

  private final class Texts extends BinaryColumn {
    private int[] offsets = new int[0];
    private int[] lengths = new int[0];

    Texts(String name, FieldType type) {
      super(name, type, Density.SPARSE);
    }

    void take(ByteBuffer rest) {
      offsets = ArrayUtil.grow(offsets, size + 1);
      lengths = ArrayUtil.grow(lengths, size + 1);
      lengths[size] = rest.getInt();
      offsets[size] = rest.position();
      rest.position(offsets[size] + lengths[size]);
    }

    @Override
    public ObjectTupleCursor<BytesRef> tuples() {
      return new ObjectTupleCursor<>() {
        private int doc = -1;

        @Override
        public int nextDoc() {
          return ++doc < size ? doc : DocIdSetIterator.NO_MORE_DOCS;
        }

        @Override
        public BytesRef value() {
          return new BytesRef(bytes, offsets[doc], lengths[doc]);
        }
      };
    }
  }
}
