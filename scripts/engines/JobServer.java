import java.util.Arrays;
import org.apache.beam.sdk.io.FileSystems;
import org.apache.beam.sdk.options.PipelineOptionsFactory;

/** Runs the job server that the first argument names. Its own main method needs Google Cloud's libraries. */
public final class JobServer {
  public static void main(String[] args) throws ReflectiveOperationException {
    FileSystems.setDefaultPipelineOptions(PipelineOptionsFactory.create());
    Object flags = Arrays.copyOfRange(args, 1, args.length);
    ((Runnable) Class.forName(args[0]).getMethod("fromParams", String[].class).invoke(null, flags)).run();
  }
}
