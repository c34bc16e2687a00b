#include "arch/system_calls.h"

const int16_t *const cw_generic_call_numbers[CW_CALLS] = {
	[CW_CALL_RESTART] = CW_NUMBERS(128),
	[CW_CALL_FUTEX] = CW_NUMBERS(98),
	[CW_CALL_READ] = CW_NUMBERS(63, 65, 202, 207, 212, 242),
	[CW_CALL_WRITE] = CW_NUMBERS(64, 66, 206, 211),
	[CW_CALL_LOCK] = CW_NUMBERS(25, 32),
	[CW_CALL_POLL] = CW_NUMBERS(73),
	[CW_CALL_SELECT] = CW_NUMBERS(72),
	[CW_CALL_EPOLL] = CW_NUMBERS(22, 441),
	[CW_CALL_SLEEP] = CW_NUMBERS(101, 115),
	[CW_CALL_PAUSE] = CW_NUMBERS(133, 137),
	[CW_CALL_WAIT4] = CW_NUMBERS(260),
	[CW_CALL_WAITID] = CW_NUMBERS(95),
};

enum cw_system_call cw_system_call_numbered(const struct cw_system_call_abi *abi, uint64_t number)
{
	for (enum cw_system_call call = CW_CALL_UNKNOWN + 1; call < CW_CALLS; call++)
		for (const int16_t *known = abi->numbers[call]; *known >= 0; known++)
			if (number == (uint64_t)abi->first_number + (uint64_t)*known)
				return call;
	return CW_CALL_UNKNOWN;
}
