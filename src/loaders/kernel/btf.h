/* BTF, the kernel's description of its own types, for the layouts of its structures. */
#pragma once

#include "base/vector.h"

enum {
	CW_BTF_HEADER_SIZE = 24
};

#define CW_NO_MEMBER UINT64_MAX

/* A zeroed one knows no type. */
struct cw_btf {
	struct cw_bytes types, strings; /* borrowed */
	bool big_endian;
	CW_VECTOR(uint32_t) offsets;    /* in `types`, of type 1 and on */
	CW_VECTOR(uint32_t) structures; /* the numbers of those that have a name */
};

/* The size of the whole, going by the header that `bytes` begin with; 0 if that is none. */
uint64_t cw_btf_whole_size(struct cw_bytes bytes, bool big_endian);
/* False, and zeroed, if it is damaged. */
bool cw_btf_parse(struct cw_btf *btf, struct cw_bytes bytes, bool big_endian);
void cw_btf_deinit(struct cw_btf *btf);

/* In bytes, for a path like "se.cfs_rq"; CW_NO_MEMBER if there is none. */
uint64_t cw_btf_offset(const struct cw_btf *btf, const char *structure, const char *path);
/* 0 if there is no such structure. */
uint64_t cw_btf_size(const struct cw_btf *btf, const char *structure);
