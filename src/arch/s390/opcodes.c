#include "arch/s390/opcodes.h"

/* The opcodes from `first` to `last`. In each list the first match wins, and the end takes all. */
struct row {
	uint8_t first, last;
	struct cw_s390_opcode opcode;
};

// clang-format off
#define RANGE(first, last, format, action, size) \
	{ first, last, { CW_S390_##format, CW_S390_##action, size } }
#define ONE(code, format, action, size) RANGE(code, code, format, action, size)
#define REST(format, action, size) RANGE(0x00, 0xff, format, action, size)

static const struct row one_byte[] = {
	ONE(0x41, RX, LOAD, 0),                     /* la */
	ONE(0x07, RR, BRANCH, 0),                   /* bcr */
	ONE(0x58, RX, LOAD, 4),                     /* l */
	ONE(0x50, RX, STORE, 4),                    /* st */
	ONE(0x18, RR, LOAD, 0),                     /* lr */
	ONE(0x12, RR, LOAD, 0),                     /* ltr */
	ONE(0x00, INVALID, NOTHING, 0),
	ONE(0x05, RR, BRANCH_AND_SAVE, 0),          /* balr */
	ONE(0x0d, RR, BRANCH_AND_SAVE, 0),          /* basr */
	ONE(0x0a, RR, SYSTEM_CALL, 0),              /* svc */
	ONE(0x15, RR, COMPARE_LOGICAL, 0),          /* clr */
	ONE(0x19, RR, NOTHING, 0),                  /* cr */
	ONE(0x1a, RR, ADD, 0),                      /* ar */
	ONE(0x1b, RR, SUBTRACT_LOGICAL, 0),         /* sr */
	RANGE(0x1c, 0x1d, RR, CHANGE_PAIR, 0),      /* mr, dr */
	RANGE(0x10, 0x1f, RR, CHANGE, 0),
	RANGE(0x01, 0x3f, RR, NOTHING, 0),          /* floating point */
	ONE(0x40, RX, STORE, 2),                    /* sth */
	ONE(0x42, RX, STORE, 1),                    /* stc */
	ONE(0x43, RX, CHANGE, 1),                   /* ic */
	ONE(0x44, RX, NOTHING, 0),                  /* ex */
	ONE(0x47, RX, BRANCH, 0),                   /* bc */
	ONE(0x48, RX, LOAD_SIGNED, 2),              /* lh */
	ONE(0x49, RX, READ, 2),                     /* ch */
	ONE(0x4d, RX, BRANCH_AND_SAVE, 0),          /* bas */
	RANGE(0x4a, 0x4c, RX, CHANGE, 2),           /* ah, sh, mh */
	ONE(0x55, RX, COMPARE_LOGICAL, 4),          /* cl */
	ONE(0x59, RX, READ, 4),                     /* c */
	ONE(0x5a, RX, ADD, 4),                      /* a */
	RANGE(0x5c, 0x5d, RX, CHANGE_PAIR, 4),      /* m, d */
	RANGE(0x54, 0x5f, RX, CHANGE, 4),
	ONE(0x60, RX, WRITE, 8),                    /* std */
	RANGE(0x67, 0x6f, RX, READ, 8),             /* ld */
	ONE(0x70, RX, WRITE, 4),                    /* ste */
	ONE(0x71, RX, CHANGE, 4),                   /* ms */
	RANGE(0x78, 0x7f, RX, READ, 4),             /* le */
	RANGE(0x84, 0x85, RI, BRANCH_ON_COUNT, 0),  /* brxh, brxle */
	ONE(0x89, RS, SHIFT_LEFT, 0),               /* sll */
	RANGE(0x88, 0x8b, RS, CHANGE, 0),
	RANGE(0x8c, 0x8f, RS, CHANGE_PAIR, 0),
	ONE(0x90, RS, STORE_MULTIPLE, 4),           /* stm */
	ONE(0x98, RS, LOAD_MULTIPLE, 4),            /* lm */
	ONE(0x91, RS, READ, 1),                     /* tm */
	ONE(0x95, RS, READ, 1),                     /* cli */
	RANGE(0x92, 0x97, RS, WRITE, 1),            /* mvi, ni, oi, xi */
	ONE(0x9a, RS, READ, 4),                     /* lam */
	ONE(0x9b, RS, WRITE, 4),                    /* stam */
	RANGE(0xa8, 0xa9, RS, CHANGE_PAIR, 0),      /* mvcle, clcle */
	RANGE(0xba, 0xbb, RS, SWAP, 4),             /* cs, cds */
	ONE(0xbd, RS, READ, 1),                     /* clm */
	ONE(0xbe, RS, WRITE, 1),                    /* stcm */
	ONE(0xbf, RS, CHANGE, 1),                   /* icm */
	RANGE(0xc5, 0xc8, RS, NOTHING, 0),          /* branch hints, mvcos */
	ONE(0xd5, RS, READ, 1),                     /* clc */
	RANGE(0xd0, 0xdf, RS, MOVE, 1),             /* mvc, nc, oc, xc */
	RANGE(0xe6, 0xea, RS, NOTHING, 0),          /* decimal */
	RANGE(0xf0, 0xfd, RS, MOVE, 1),
	REST(INVALID, NOTHING, 0),
};

static const struct row page_a5[] = {
	ONE(0x7, RI, AND_LOW, 0),                   /* nill */
	ONE(0xf, RI, LOAD, 0),                      /* llill */
	REST(RI, CHANGE, 0),
};

static const struct row page_a7[] = {
	ONE(0x4, RI, BRANCH, 0),                    /* brc */
	RANGE(0x8, 0x9, RI, LOAD_SIGNED, 0),        /* lhi, lghi */
	RANGE(0xa, 0xb, RI, ADD, 0),                /* ahi, aghi */
	ONE(0x5, RI, BRANCH_AND_SAVE, 0),           /* bras */
	RANGE(0x6, 0x7, RI, BRANCH_ON_COUNT, 0),    /* brct, brctg */
	RANGE(0xc, 0xd, RI, CHANGE, 0),             /* mhi, mghi */
	REST(RI, NOTHING, 0),
};

static const struct row page_b2[] = {
	ONE(0x22, RRE, CHANGE, 0),                  /* ipm */
	ONE(0x4f, RRE, CHANGE, 0),                  /* ear */
	ONE(0x52, RRE, CHANGE, 0),                  /* msr */
	ONE(0x55, RRE, CHANGE_BOTH, 0),             /* mvst */
	RANGE(0x5d, 0x5e, RRE, CHANGE_BOTH, 0),     /* clst, srst */
	ONE(0xec, RRE, CHANGE, 0),                  /* etnd */
	REST(RRE, NOTHING, 0),
};

static const struct row page_b3[] = {
	ONE(0xc1, RRE, TO_FLOAT, 0),                /* ldgr */
	ONE(0xcd, RRE, FROM_FLOAT, 0),              /* lgdr */
	ONE(0x8c, RRE, CHANGE, 0),                  /* efpc */
	RANGE(0x98, 0x9e, RRE, CHANGE, 0),          /* conversions to integers */
	RANGE(0xa8, 0xae, RRE, CHANGE, 0),
	REST(RRE, NOTHING, 0),
};

static const struct row page_b9[] = {
	ONE(0x04, RRE, LOAD, 0),                    /* lgr */
	ONE(0x02, RRE, LOAD, 0),                    /* ltgr */
	ONE(0x12, RRE, LOAD, 0),                    /* ltgfr */
	ONE(0x14, RRE, LOAD, 0),                    /* lgfr */
	ONE(0x16, RRE, KEEP_BYTES, 4),              /* llgfr */
	ONE(0x84, RRE, KEEP_BYTES, 1),              /* llgcr */
	ONE(0x94, RRE, KEEP_BYTES, 1),              /* llcr */
	ONE(0x85, RRE, KEEP_BYTES, 2),              /* llghr */
	ONE(0x95, RRE, KEEP_BYTES, 2),              /* llhr */
	ONE(0x08, RRE, ADD, 0),                     /* agr */
	ONE(0x09, RRE, SUBTRACT_LOGICAL, 0),        /* sgr */
	ONE(0xe8, RRF, ADD, 0),                     /* agrk */
	ONE(0xe9, RRF, SUBTRACT_LOGICAL, 0),        /* sgrk */
	ONE(0x21, RRE, COMPARE_LOGICAL, 0),         /* clgr */
	ONE(0x20, RRE, NOTHING, 0),                 /* cgr */
	RANGE(0x30, 0x31, RRE, NOTHING, 0),         /* cgfr, clgfr */
	RANGE(0x50, 0x61, RRE, NOTHING, 0),         /* to decimal; compare and trap */
	RANGE(0x72, 0x73, RRE, NOTHING, 0),
	ONE(0x0d, RRE, CHANGE_PAIR, 0),             /* dsgr */
	ONE(0x1d, RRE, CHANGE_PAIR, 0),             /* dsgfr */
	RANGE(0x83, 0x87, RRE, CHANGE_PAIR, 0),     /* flogr, mlgr, dlgr */
	RANGE(0x96, 0x97, RRE, CHANGE_PAIR, 0),     /* mlr, dlr */
	ONE(0xec, RRE, CHANGE_PAIR, 0),             /* mgrk */
	REST(RRE, CHANGE, 0),
};

static const struct row page_c0[] = {
	ONE(0x5, RIL_PC, BRANCH_AND_SAVE, 0),       /* brasl */
	ONE(0x0, RIL_PC, LOAD, 0),                  /* larl */
	ONE(0x4, RIL_PC, BRANCH, 0),                /* brcl */
	ONE(0x1, RIL, LOAD_SIGNED, 0),              /* lgfi */
	ONE(0xb, RIL, AND_LOW, 0),                  /* nilf */
	ONE(0xf, RIL, LOAD, 0),                     /* llilf */
	REST(RIL, CHANGE, 0),
};

static const struct row page_c2[] = {
	RANGE(0x4, 0x5, RIL, SUBTRACT_LOGICAL, 0),  /* slgfi, slfi */
	RANGE(0x8, 0x9, RIL, ADD, 0),               /* agfi, afi */
	RANGE(0xa, 0xb, RIL, ADD_LOGICAL, 0),       /* algfi, alfi */
	RANGE(0xc, 0xd, RIL, NOTHING, 0),           /* cgfi, cfi */
	RANGE(0xe, 0xf, RIL, COMPARE_LOGICAL, 0),   /* clgfi, clfi */
	REST(RIL, CHANGE, 0),
};

static const struct row page_c4[] = {
	ONE(0x8, RIL_PC, LOAD, 8),                  /* lgrl */
	ONE(0xb, RIL_PC, STORE, 8),                 /* stgrl */
	ONE(0xc, RIL_PC, LOAD_SIGNED, 4),           /* lgfrl */
	RANGE(0xd, 0xe, RIL_PC, LOAD, 4),           /* lrl, llgfrl */
	ONE(0xf, RIL_PC, STORE, 4),                 /* strl */
	ONE(0x7, RIL_PC, STORE, 2),                 /* sthrl */
	REST(RIL_PC, CHANGE, 2),
};

static const struct row page_c6[] = {
	RANGE(0x0, 0x2, RIL_PC, NOTHING, 0),        /* exrl, pfdrl */
	REST(RIL_PC, READ, 4),
};

static const struct row page_cc[] = {
	ONE(0x6, RIL_PC, BRANCH_ON_COUNT, 0),       /* brcth */
	RANGE(0xd, 0xf, RIL, NOTHING, 0),           /* cih, clih */
	REST(RIL, CHANGE, 0),
};

static const struct row page_e3[] = {
	ONE(0x04, RXY, LOAD, 8),                    /* lg */
	ONE(0x24, RXY, STORE, 8),                   /* stg */
	ONE(0x71, RXY, LOAD, 0),                    /* lay */
	ONE(0x02, RXY, LOAD, 8),                    /* ltg */
	ONE(0x12, RXY, LOAD, 4),                    /* lt */
	ONE(0x14, RXY, LOAD_SIGNED, 4),             /* lgf */
	ONE(0x15, RXY, LOAD_SIGNED, 2),             /* lgh */
	ONE(0x16, RXY, LOAD, 4),                    /* llgf */
	ONE(0x58, RXY, LOAD, 4),                    /* ly */
	ONE(0x90, RXY, LOAD, 1),                    /* llgc */
	ONE(0x94, RXY, LOAD, 1),                    /* llc */
	ONE(0x91, RXY, LOAD, 2),                    /* llgh */
	ONE(0x95, RXY, LOAD, 2),                    /* llh */
	ONE(0x08, RXY, ADD, 8),                     /* ag */
	ONE(0x18, RXY, ADD, 4),                     /* agf */
	RANGE(0x20, 0x21, RXY, READ, 8),            /* cg, clg */
	RANGE(0x30, 0x31, RXY, READ, 4),            /* cgf, clgf */
	ONE(0x34, RXY, READ, 2),                    /* cgh */
	ONE(0x55, RXY, READ, 4),                    /* cly */
	ONE(0x59, RXY, READ, 4),                    /* cy */
	ONE(0x79, RXY, READ, 2),                    /* chy */
	ONE(0x36, RXY, NOTHING, 0),                 /* pfd */
	ONE(0x50, RXY, STORE, 4),                   /* sty */
	ONE(0x70, RXY, STORE, 2),                   /* sthy */
	ONE(0x72, RXY, STORE, 1),                   /* stcy */
	ONE(0x2f, RXY, WRITE, 8),                   /* strvg */
	ONE(0x3e, RXY, WRITE, 4),                   /* strv */
	ONE(0x3f, RXY, WRITE, 2),                   /* strvh */
	ONE(0x8e, RXY, WRITE, 16),                  /* stpq */
	ONE(0x0d, RXY, CHANGE_PAIR, 8),             /* dsg */
	ONE(0x1d, RXY, CHANGE_PAIR, 4),             /* dsgf */
	RANGE(0x86, 0x87, RXY, CHANGE_PAIR, 8),     /* mlg, dlg */
	RANGE(0x96, 0x97, RXY, CHANGE_PAIR, 4),     /* ml, dl */
	ONE(0x8f, RXY, CHANGE_PAIR, 16),            /* lpq */
	RANGE(0x73, 0x77, RXY, CHANGE, 1),          /* icy, lb, lgb */
	RANGE(0x00, 0x0f, RXY, CHANGE, 8),
	RANGE(0x80, 0x8f, RXY, CHANGE, 8),
	REST(RXY, CHANGE, 4),
};

static const struct row page_e5[] = {
	ONE(0x44, RS, WRITE, 2),                    /* mvhhi */
	ONE(0x48, RS, WRITE, 8),                    /* mvghi */
	ONE(0x4c, RS, WRITE, 4),                    /* mvhi */
	RANGE(0x54, 0x55, RS, READ, 2),             /* comparisons with a constant */
	RANGE(0x58, 0x59, RS, READ, 8),
	RANGE(0x5c, 0x5d, RS, READ, 4),
	REST(RS, NOTHING, 0),
};

static const struct row page_e7[] = {
	RANGE(0x00, 0x07, RX, READ, 16),            /* vl */
	RANGE(0x08, 0x0e, RX, WRITE, 16),           /* vst */
	RANGE(0x36, 0x37, RS, READ, 16),            /* vlm, vll */
	RANGE(0x3e, 0x3f, RS, WRITE, 16),           /* vstm, vstl */
	ONE(0x21, RS, CHANGE, 0),                   /* vlgv */
	ONE(0x27, RX, CHANGE, 0),                   /* lcbb */
	REST(RS, NOTHING, 0),
};

static const struct row page_eb[] = {
	ONE(0x04, RSY, LOAD_MULTIPLE, 8),           /* lmg */
	ONE(0x24, RSY, STORE_MULTIPLE, 8),          /* stmg */
	ONE(0x0d, RSY, SHIFT_LEFT, 0),              /* sllg */
	ONE(0xdf, RSY, SHIFT_LEFT, 0),              /* sllk */
	ONE(0x98, RSY, LOAD_MULTIPLE, 4),           /* lmy */
	ONE(0x90, RSY, STORE_MULTIPLE, 4),          /* stmy */
	ONE(0x14, RSY, SWAP, 4),                    /* csy */
	RANGE(0x30, 0x3e, RSY, SWAP, 8),            /* csg, cdsg */
	RANGE(0x20, 0x2b, RSY, READ, 1),            /* clmy, clt */
	RANGE(0x2c, 0x2d, RSY, WRITE, 1),           /* stcmy */
	ONE(0x51, RSY, READ, 1),                    /* tmy */
	ONE(0x55, RSY, READ, 1),                    /* cliy */
	RANGE(0x52, 0x57, RSY, WRITE, 1),           /* mviy, niy, oiy, xiy */
	RANGE(0x6a, 0x6e, RSY, WRITE, 4),           /* asi */
	RANGE(0x7a, 0x7e, RSY, WRITE, 8),           /* agsi */
	RANGE(0x80, 0x81, RSY, CHANGE, 1),          /* icmy */
	ONE(0xe2, RSY, CHANGE, 8),                  /* locg */
	ONE(0xf2, RSY, CHANGE, 4),                  /* loc */
	ONE(0xe3, RSY, WRITE, 8),                   /* stocg */
	ONE(0xf3, RSY, WRITE, 4),                   /* stoc */
	RANGE(0xe4, 0xea, RSY, SWAP, 8),            /* atomic operations */
	RANGE(0xf4, 0xfa, RSY, SWAP, 4),
	REST(RSY, CHANGE, 0),
};

static const struct row page_ec[] = {
	RANGE(0xd8, 0xdb, RIE, ADD, 0),             /* ahik, aghik */
	ONE(0x55, RIE, SELECT_BITS, 0),             /* risbg */
	ONE(0x59, RIE, SELECT_BITS, 0),             /* risbgn */
	RANGE(0x44, 0x45, RI, BRANCH_ON_COUNT, 0),  /* brxhg, brxlg */
	RANGE(0x70, 0x73, RIE, NOTHING, 0),         /* compare and trap */
	RANGE(0x64, 0x77, RIE_REG, COMPARE_AND_BRANCH, 0),
	RANGE(0x7c, 0x7f, RIE_I8, COMPARE_AND_BRANCH, 0),
	RANGE(0x42, 0x5d, RIE, CHANGE, 0),
	REST(INVALID, NOTHING, 0),
};

static const struct row page_ed[] = {
	ONE(0x64, RXY, READ, 4),                    /* ley */
	ONE(0x65, RXY, READ, 8),                    /* ldy */
	ONE(0x66, RXY, WRITE, 4),                   /* stey */
	ONE(0x67, RXY, WRITE, 8),                   /* stdy */
	RANGE(0x10, 0x12, RX, NOTHING, 0),          /* test data class */
	RANGE(0x04, 0x1f, RX, READ, 8),
	REST(RX, NOTHING, 0),
};
// clang-format on

struct cw_s390_opcode cw_s390_opcode(uint64_t bits)
{
	/* By the first byte: the rows, and where the rest of the opcode lies. */
	static const struct {
		const struct row *rows;
		uint8_t low, count;
	} pages[256] = {
		[0xa5] = { page_a5, 32, 4 }, [0xa7] = { page_a7, 32, 4 },
		[0xb2] = { page_b2, 32, 8 }, [0xb3] = { page_b3, 32, 8 },
		[0xb9] = { page_b9, 32, 8 }, [0xc0] = { page_c0, 32, 4 },
		[0xc2] = { page_c2, 32, 4 }, [0xc4] = { page_c4, 32, 4 },
		[0xc6] = { page_c6, 32, 4 }, [0xcc] = { page_cc, 32, 4 },
		[0xe3] = { page_e3, 0, 8 },  [0xe5] = { page_e5, 32, 8 },
		[0xe7] = { page_e7, 0, 8 },  [0xeb] = { page_eb, 0, 8 },
		[0xec] = { page_ec, 0, 8 },  [0xed] = { page_ed, 0, 8 },
	};
	unsigned code = (uint8_t)(bits >> 40);
	const struct row *row = one_byte;

	if (pages[code].rows) {
		row = pages[code].rows;
		code = (unsigned)(bits >> pages[code].low & CW_BITS(0, pages[code].count - 1));
	}
	while (code < row->first || code > row->last)
		row++;
	return row->opcode;
}
