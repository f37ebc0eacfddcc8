import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

/**
 * The tests' Flink job, which counts ten records a second in its state. The first argument says what else it does:
 *
 * <pre>
 * count [FILE [ARG...]]  appends "start N" to FILE when a task starts, and "saved N" at each checkpoint or savepoint.
 *                        FILE.echo gets each ARG, the setting test.text and the variable TEXT, with a zero byte between them.
 * throw MESSAGE          each task throws at its first record, so the job restarts if it has a restart strategy
 * refuse MESSAGE         the main method throws before there is a job
 * hog                    each task takes memory until YARN kills its worker
 * batch                  ends after three records
 * script FILE ARG        each task runs a shell script, and throws its last words if it fails. ARG "complete" ends the job.
 * </pre>
 */
public class FlinkJob {
  public static void main(String[] args) throws Exception {
    StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment();
    String mode = args[0];
    String argument = args.length > 1 ? args[1] : null;
    if (mode.equals("refuse")) {
      throw new IllegalStateException(argument);
    }
    if (mode.equals("count") && args.length > 2) {
      List<String> seen = new ArrayList<>(Arrays.asList(args).subList(2, args.length));
      seen.add(flink.getConfiguration().get(ConfigOptions.key("test.text").stringType().defaultValue("")));
      seen.add(System.getenv().getOrDefault("TEXT", ""));
      Files.writeString(Path.of(argument + ".echo"), String.join("\0", seen));
    }
    String behaviour = mode.equals("script") ? args[2] : "";
    long records = mode.equals("batch") || behaviour.equals("complete") ? 3 : Long.MAX_VALUE;
    flink.fromSource(new DataGeneratorSource<>(n -> n, records, RateLimiterStrategy.perSecond(10), Types.LONG), WatermarkStrategy.noWatermarks(), "numbers")
        .uid("numbers").map(new Counter(mode, argument, behaviour)).uid("counter").sinkTo(new DiscardingSink<>());
    flink.execute("counter");
  }

  static class Counter implements MapFunction<Long, Long>, CheckpointedFunction {
    private final String mode;
    private final String argument;
    private transient ListState<Long> state;
    private final String behaviour;
    private transient Process script;
    private long count;

    Counter(String mode, String argument, String behaviour) {
      this.behaviour = behaviour;
      this.mode = mode;
      this.argument = argument;
    }

    @Override
    public Long map(Long record) throws Exception {
      if (mode.equals("throw")) {
        throw new IllegalStateException(argument);
      }
      if (script != null && !script.isAlive() && script.exitValue() != 0) {
        throw new IllegalStateException(new String(script.getErrorStream().readAllBytes()));
      }
      if (mode.equals("hog")) {
        java.lang.reflect.Field field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        sun.misc.Unsafe unsafe = (sun.misc.Unsafe) field.get(null);
        long size = 2L << 30;
        unsafe.setMemory(unsafe.allocateMemory(size), size, (byte) 1);
        Thread.sleep(60_000);
      }
      return ++count;
    }

    @Override
    public void initializeState(FunctionInitializationContext context) throws Exception {
      state = context.getOperatorStateStore().getListState(new ListStateDescriptor<>("count", Types.LONG));
      for (long part : state.get()) {
        count += part;
      }
      note("start");
      if (mode.equals("script")) {
        script = new ProcessBuilder("sh", argument, behaviour).start();
      }
    }

    @Override
    public void snapshotState(FunctionSnapshotContext context) throws Exception {
      state.update(List.of(count));
      note("saved");
    }

    private void note(String event) throws Exception {
      if (mode.equals("count") && argument != null) {
        Files.writeString(Path.of(argument), event + " " + count + "\n", StandardOpenOption.CREATE, StandardOpenOption.APPEND);
      }
    }
  }
}
