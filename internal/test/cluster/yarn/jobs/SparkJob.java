import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.hdfs.security.token.delegation.DelegationTokenIdentifier;
import org.apache.hadoop.hdfs.security.token.delegation.DelegationTokenSelector;
import org.apache.hadoop.security.SecurityUtil;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.security.token.Token;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;

/**
 * The tests' Spark job. The first argument says what it does:
 *
 * <pre>
 * batch              counts once, and ends
 * stream             counts every second, for ever
 * throw MESSAGE      counts once, and then the driver throws
 * hog                runs tasks that take memory until YARN kills their executors, for ever
 * echo FILE ARG...   writes each ARG, the setting spark.test.text, the variable TEXT, and TEXT and note.txt as an
 *                    executor sees them, with a zero byte between them, and ends
 * tokens FILE URL    writes which delegation token Hadoop's client would use for the hdfs: URL, and ends
 * script FILE ARG    runs a shell script in the driver, and ends when that does: with its last words, if it fails
 * </pre>
 */
public class SparkJob {
  public static void main(String[] args) throws Exception {
    JavaSparkContext spark = new JavaSparkContext(new SparkConf());
    switch (args[0]) {
      case "batch" -> count(spark);
      case "stream" -> {
        while (true) {
          count(spark);
          Thread.sleep(1000);
        }
      }
      case "throw" -> {
        count(spark);
        throw new IllegalStateException(args[1]);
      }
      case "hog" -> {
        while (true) {
          try {
            spark.parallelize(List.of(1), 1).foreach(n -> hog());
          } catch (Exception aborted) {
            Thread.sleep(1000);
          }
        }
      }
      case "echo" -> {
        List<String> seen = new ArrayList<>(Arrays.asList(args).subList(2, args.length));
        seen.add(spark.getConf().get("spark.test.text"));
        seen.add(System.getenv("TEXT"));
        seen.addAll(spark.parallelize(List.of(1), 1)
            .flatMap(n -> List.of(System.getenv("TEXT"), Files.readString(Path.of("note.txt"))).iterator()).collect());
        Files.writeString(Path.of(args[1]), String.join("\0", seen));
      }
      case "tokens" -> {
        Token<DelegationTokenIdentifier> token = new DelegationTokenSelector().selectToken(
            SecurityUtil.buildTokenService(URI.create(args[2])), UserGroupInformation.getCurrentUser().getTokens());
        DelegationTokenIdentifier identifier = token.decodeIdentifier();
        Files.writeString(Path.of(args[1]), token.getKind() + " of " + identifier.getUser().getShortUserName() + ", renewed by " + identifier.getRenewer());
      }
      case "script" -> {
        Process script = new ProcessBuilder("sh", args[1], args[2]).start();
        String words = new String(script.getErrorStream().readAllBytes());
        if (script.waitFor() != 0) {
          throw new IllegalStateException(words);
        }
      }
      default -> throw new IllegalArgumentException(args[0]);
    }
    spark.stop();
  }

  static void count(JavaSparkContext spark) {
    spark.parallelize(List.of(1, 2, 3), 2).map(n -> n + 1).count();
  }

  /** Takes 2 GB outside the heap, where only YARN sets a limit. */
  static void hog() throws Exception {
    long size = 2L << 30;
    org.apache.spark.unsafe.Platform.setMemory(org.apache.spark.unsafe.Platform.allocateMemory(size), (byte) 1, size);
    Thread.sleep(60_000);
  }
}
