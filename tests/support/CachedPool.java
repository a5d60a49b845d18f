import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.concurrent.Callable;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** Once the file "go" exists, runs 80 tasks of 10 ms on threads that expire between bursts. */
public class CachedPool {
    public static void main(String[] arguments) throws Exception {
        ThreadMXBean clock = ManagementFactory.getThreadMXBean();
        AtomicInteger started = new AtomicInteger();
        ThreadPoolExecutor pool = new ThreadPoolExecutor(0, Integer.MAX_VALUE, 1, TimeUnit.MILLISECONDS,
                new SynchronousQueue<>(), task -> new Thread(task, "cached-worker-" + started.incrementAndGet()));
        Callable<Void> task = () -> {
            long end = clock.getCurrentThreadCpuTime() + 10_000_000;
            while (clock.getCurrentThreadCpuTime() < end)
                Thread.onSpinWait();
            return null;
        };

        Files.createFile(Path.of("ready"));
        while (!Files.exists(Path.of("go")))
            Thread.sleep(20);
        for (int burst = 0; burst < 20; burst++) {
            pool.invokeAll(Collections.nCopies(4, task));
            while (pool.getPoolSize() > 0)
                Thread.sleep(2);
        }
        Files.move(Files.writeString(Path.of("draft"), started.toString()), Path.of("finished"));
        Thread.sleep(Long.MAX_VALUE);
    }
}
