"""The machines that can be booted, and where each one's kernel comes from."""
from dataclasses import dataclass

SUITE = "bookworm"


@dataclass(frozen=True)
class DebianKernel:
    architecture: str
    meta_package: str
    suite: str = SUITE


@dataclass(frozen=True)
class BuiltKernel:
    architecture: str
    options: str
    image: str = "vmlinux"


@dataclass(frozen=True)
class Target:
    name: str
    triplet: str
    qemu: str
    machine: str
    cpu: str | None
    kernel: DebianKernel | BuiltKernel
    console: str = "ttyS0"
    megabytes: int = 512


PSERIES = "pseries,x-vof=on,cap-cfpc=broken,cap-sbbc=broken,cap-ibs=broken,cap-ccf-assist=off"
UART = "SERIAL_8250 SERIAL_8250_CONSOLE"

TARGETS = {target.name: target for target in (
    Target("x86_64", "x86_64-linux-gnu", "x86_64", "pc", "max",
           DebianKernel("amd64", "linux-image-cloud-amd64")),
    Target("i386", "i686-linux-gnu", "i386", "pc", "max",
           DebianKernel("i386", "linux-image-686-pae")),
    Target("aarch64", "aarch64-linux-gnu", "aarch64", "virt", "max,pauth-impdef=on",
           DebianKernel("arm64", "linux-image-cloud-arm64"), console="ttyAMA0"),
    Target("aarch64_be", "aarch64-linux-gnu", "aarch64", "virt", "max,pauth-impdef=on",
           BuiltKernel("arm64", "CPU_BIG_ENDIAN ARM64_PTR_AUTH SERIAL_AMBA_PL011 "
                       "SERIAL_AMBA_PL011_CONSOLE", "arch/arm64/boot/Image"), console="ttyAMA0"),
    Target("armhf", "arm-linux-gnueabihf", "arm", "virt", "cortex-a15",
           DebianKernel("armhf", "linux-image-armmp"), console="ttyAMA0"),
    Target("riscv64", "riscv64-linux-gnu", "riscv64", "virt", "rv64",
           DebianKernel("riscv64", "linux-image-riscv64", "trixie")),
    Target("ppc32", "powerpc-linux-gnu", "ppc", "g3beige,graphics=off", "g4",
           BuiltKernel("powerpc", "PPC_BOOK3S_32 PPC_BOOK3S_604 PPC_PMAC ALTIVEC "
                       "PPC_OF_BOOT_TRAMPOLINE SERIAL_PMACZILOG SERIAL_PMACZILOG_TTYS "
                       "SERIAL_PMACZILOG_CONSOLE")),
    Target("ppc64", "powerpc64-linux-gnu", "ppc64", PSERIES, "power9",
           BuiltKernel("powerpc", "PPC64 PPC_BOOK3S_64 CPU_BIG_ENDIAN PPC_PSERIES HVC_CONSOLE "
                       "ALTIVEC VSX PPC_RADIX_MMU PPC_64S_HASH_MMU PPC_64K_PAGES "
                       "PPC_OF_BOOT_TRAMPOLINE"), console="hvc0", megabytes=1024),
    Target("ppc64le", "powerpc64le-linux-gnu", "ppc64", PSERIES, "power9",
           DebianKernel("ppc64el", "linux-image-powerpc64le"), console="hvc0", megabytes=1024),
    Target("s390x", "s390x-linux-gnu", "s390x", "s390-ccw-virtio", "max",
           DebianKernel("s390x", "linux-image-s390x"), console="ttysclp0"),
    Target("mipsel", "mipsel-linux-gnu", "mipsel", "malta", "24Kf",
           DebianKernel("mipsel", "linux-image-4kc-malta"), megabytes=256),
    Target("mips64el", "mips64el-linux-gnuabi64", "mips64el", "malta", "5KEf",
           DebianKernel("mips64el", "linux-image-5kc-malta"), megabytes=256),
    Target("mips", "mips-linux-gnu", "mips64", "malta", "5KEf",
           BuiltKernel("mips", "MIPS_MALTA CPU_BIG_ENDIAN CPU_MIPS64_R2 64BIT MIPS32_O32 "
                       f"MIPS32_N32 MIPS_FP_SUPPORT MIPS_O32_FP64_SUPPORT PCI {UART}"),
           megabytes=256),
    Target("sparc64", "sparc64-linux-gnu", "sparc64", "sun4u,graphics=off", None,
           BuiltKernel("sparc64", "64BIT PCI SERIAL_SUNSU SERIAL_SUNSU_CONSOLE")),
    Target("alpha", "alpha-linux-gnu", "alpha", "clipper", None,
           BuiltKernel("alpha", f"ALPHA_GENERIC PCI MATHEMU {UART}")),
    Target("hppa", "hppa-linux-gnu", "hppa", "hppa", None,
           BuiltKernel("parisc", f"PA7100LC GSC GSC_LASI PCI GSC_DINO SERIAL_8250_PARISC {UART}")),
)}
