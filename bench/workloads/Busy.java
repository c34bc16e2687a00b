// usage: java Busy.java FILE. Makes the file, then contends for a monitor and a queue for ever.
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.ArrayBlockingQueue;

public class Busy {
    public static void main(String[] arguments) throws Exception {
        var queue = new ArrayBlockingQueue<byte[]>(64);
        for (int i = 0; i < 8; i++)
            new Thread(() -> {
                while (true)
                    synchronized (Busy.class) {
                        if (!queue.offer(new byte[10000]))
                            queue.clear();
                    }
            }).start();
        Files.createFile(Path.of(arguments[0]));
        while (true)
            queue.take();
    }
}
