import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** A cached pool whose threads come and go, about a thousand a second, for two minutes at most. */
public class Churn {
    public static void main(String[] arguments) throws Exception {
        var pool = new ThreadPoolExecutor(0, 1000, 1, TimeUnit.MILLISECONDS, new SynchronousQueue<Runnable>());
        Files.createFile(Path.of("churning"));
        for (int burst = 0; burst < 12000; burst++) {
            for (int task = 0; task < 10; task++) {
                pool.submit(() -> {
                    Thread.sleep(2);
                    return new byte[65536];
                });
            }
            Thread.sleep(10);
        }
        pool.shutdown();
    }
}
