/** Writes through a null pointer in native code, beneath compiled and interpreted Java. */
public class Jit {
    static long inner(sun.misc.Unsafe unsafe, long address, int n) {
        unsafe.freeMemory(n == 300000 ? 16 : 0);
        return address + n;
    }

    public static void main(String[] arguments) throws Exception {
        var field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        var unsafe = (sun.misc.Unsafe) field.get(null);
        for (int n = 0; ; n++) {
            inner(unsafe, 0, n);
        }
    }
}
