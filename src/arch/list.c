/* The one list of targets. The first match wins. */
#include "arch/arch.h"

// clang-format off
#define TARGETS(X) \
	X(x86_64) X(x32) X(i386) \
	X(aarch64) X(arm) X(riscv64) X(loongarch64) X(m68k) \
	X(ppc) X(ppc64) X(s390x) X(s390) X(mips) X(mipsn32) X(mips64) X(sparc64) X(alpha) X(hppa)
// clang-format on

#define DECLARE(name) extern const struct cw_arch cw_arch_##name;
#define ENTRY(name) &cw_arch_##name,

TARGETS(DECLARE)
const struct cw_arch *const cw_arches[] = { TARGETS(ENTRY) NULL };
