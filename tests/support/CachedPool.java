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
import java.util.concurrent.atomic.AtomicLong;

/**
 * Once the file "go" exists, runs 80 tasks of 20 ms on threads that expire between bursts. The file "finished"
 * then holds their number and their CPU time.
 */
public class CachedPool {
    public static void main(String[] arguments) throws Exception {
        ThreadMXBean clock = ManagementFactory.getThreadMXBean();
        AtomicInteger started = new AtomicInteger();
        AtomicInteger ended = new AtomicInteger();
        AtomicLong used = new AtomicLong();
        ThreadPoolExecutor pool = new ThreadPoolExecutor(0, Integer.MAX_VALUE, 1, TimeUnit.MILLISECONDS,
                new SynchronousQueue<>(), worker -> new Thread(() -> {
                    worker.run();
                    used.addAndGet(clock.getCurrentThreadCpuTime());
                    ended.incrementAndGet();
                }, "cached-worker-" + started.incrementAndGet()));
        Callable<Void> task = () -> {
            long end = clock.getCurrentThreadCpuTime() + 20_000_000;
            while (clock.getCurrentThreadCpuTime() < end)
                Thread.onSpinWait();
            return null;
        };

        Files.createFile(Path.of("ready"));
        while (!Files.exists(Path.of("go")))
            Thread.sleep(20);
        for (int burst = 0; burst < 20; burst++) {
            pool.invokeAll(Collections.nCopies(4, task));
            while (ended.get() < started.get())
                Thread.sleep(2);
        }
        Files.move(Files.writeString(Path.of("draft"), started + " " + used + "\n"), Path.of("finished"));
        Thread.sleep(Long.MAX_VALUE);
    }
}
