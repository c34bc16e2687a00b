/* Signals by meaning, since several targets number them their own way. */
#pragma once

#include "base/util.h"

// clang-format off
#define CW_SIGNALS(X) \
	X(HUP) X(INT) X(QUIT) X(ILL) X(TRAP) X(ABRT) X(BUS) X(FPE) X(KILL) X(USR1) X(SEGV) X(USR2) \
	X(PIPE) X(ALRM) X(TERM) X(STKFLT) X(CHLD) X(CONT) X(STOP) X(TSTP) X(TTIN) X(TTOU) X(URG) \
	X(XCPU) X(XFSZ) X(VTALRM) X(PROF) X(WINCH) X(IO) X(PWR) X(SYS) X(EMT) X(LOST)
// clang-format on

/* Up to CW_SIGSYS these have the numbers that most targets use. */
#define CW_SIGNAL_ENUMERATOR(name) CW_SIG##name,
enum cw_signal {
	CW_SIGNAL_OTHER,
	CW_SIGNALS(CW_SIGNAL_ENUMERATOR)
};

/* A target's own numbering. A NULL table stands for the common one. */
struct cw_signal_numbers {
	uint8_t meaning[32];      /* enum cw_signal, by the target's number */
	bool code_precedes_errno; /* in siginfo */
	/* The target's si_code for these, which some targets also renumber. */
	int8_t timer_code, message_queue_code, async_io_code;
};

/* A siginfo, decoded. */
struct cw_siginfo {
	int number; /* the target's; 0 if there is no signal */
	enum cw_signal signal;
	bool has_code, has_address, has_sender, has_system_call;
	int code;
	uint64_t address;
	uint32_t sender_pid, sender_uid;
	int32_t system_call;      /* that seccomp refused */
	uint32_t system_call_abi; /* the AUDIT_ARCH_ that numbers it; 0 if not known */
};

enum {
	CW_SIGINFO_SIZE = 128,
	/*
	 * A runtime that exits after a fatal error is recorded as if it had aborted, which every
	 * dump format can hold. The code is this, which no kernel uses, plus the exit status.
	 */
	CW_EXIT_CODE_BASE = 0x7800,
};

/* The status of such an exit; 0 for a real signal. */
static inline uint8_t cw_exit_status_in(const struct cw_siginfo *info)
{
	bool is_exit = info->signal == CW_SIGABRT && (info->code & ~0xff) == CW_EXIT_CODE_BASE;

	return is_exit ? (uint8_t)info->code : 0;
}

enum cw_signal cw_signal_meaning(const struct cw_signal_numbers *numbers, int number);
/* "SIGSEGV"; NULL for CW_SIGNAL_OTHER. */
const char *cw_signal_name(enum cw_signal signal);
/* "SEGV_MAPERR", "SI_TKILL"; NULL if the code has no name. */
const char *cw_signal_code_name(const struct cw_signal_numbers *numbers,
				const struct cw_siginfo *info);
bool cw_siginfo_parse(const struct cw_signal_numbers *numbers, unsigned word, bool big_endian,
		      struct cw_bytes bytes, struct cw_siginfo *ret);
/* The reverse, into zeroed bytes. */
void cw_siginfo_store(const struct cw_signal_numbers *numbers, unsigned word, bool big_endian,
		      const struct cw_siginfo *info, uint8_t bytes[CW_SIGINFO_SIZE]);
