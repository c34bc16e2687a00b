/* What is the same in the core notes of every target. */
#pragma once

enum {
	CW_PRSTATUS_SIGNAL = 12,
	/* NT_PRPSINFO ends with four ids, the name and the arguments. */
	CW_PRPSINFO_IDS_SIZE = 16,
	CW_PRPSINFO_NAME_SIZE = 16,
	CW_PRPSINFO_ARGUMENTS_SIZE = 80,
};
