#include "loaders/kernel/port.h"

#include "arch/aarch64/aarch64.h"
#include "arch/x86/x86.h"
#include "loaders/kernel/vmcoreinfo.h"

#include <elf.h>

#define X86_64_IMAGE_BASE UINT64_C(0xffffffff80000000)

static void load_registers(struct cw_dump *dump, uint64_t address,
			   const struct cw_reg_layout *layout, struct cw_regs *ret)
{
	uint8_t bytes[128];

	if (cw_dump_read(dump, address, bytes, layout->size) == layout->size)
		cw_regs_load(ret, layout, (struct cw_bytes){ bytes, layout->size },
			     dump->big_endian);
}

static bool read_x86_64_paging(struct cw_bytes info, struct cw_dump *dump, struct cw_paging *ret)
{
	(void)dump;
	*ret = (struct cw_paging){
		.root = cw_vmcoreinfo_number(info, "SYMBOL(init_top_pgt)") - X86_64_IMAGE_BASE +
			cw_vmcoreinfo_number(info, "NUMBER(phys_base)"),
		.page_bits = 12,
		.address_bits = cw_vmcoreinfo_number(info, "NUMBER(pgtable_l5_enabled)") ? 57 : 48,
		.frame_mask = CW_BITS(12, 51) & ~cw_vmcoreinfo_number(info, "NUMBER(sme_mask)"),
		.leaf_mask = CW_BIT(7),
		.leaf_value = CW_BIT(7),
	};
	return true;
}

/* The saved sp points at a struct inactive_task_frame. */
static void read_x86_64_context(struct cw_dump *dump, uint64_t member, struct cw_regs *ret)
{
	const struct cw_reg_layout layout =
		CW_LAYOUT(56, CW_RUN(CW_X86_R15, 1, 8, 0), CW_RUN(CW_X86_R14, 1, 8, 8),
			  CW_RUN(CW_X86_R13, 1, 8, 16), CW_RUN(CW_X86_R12, 1, 8, 24),
			  CW_RUN(CW_X86_BX, 1, 8, 32), CW_RUN(CW_X86_BP, 1, 8, 40),
			  CW_RUN(CW_X86_IP, 1, 8, 48));
	uint64_t sp = cw_dump_word_at(dump, member, 0);

	load_registers(dump, sp, &layout, ret);
	if (ret->known)
		cw_regs_set(ret, CW_X86_SP, sp + layout.size);
}

static bool read_arm64_paging(struct cw_bytes info, struct cw_dump *dump, struct cw_paging *ret)
{
	uint64_t page_size = cw_vmcoreinfo_number(info, "PAGESIZE");
	uint64_t unused_bits = cw_vmcoreinfo_number(info, "NUMBER(TCR_EL1_T1SZ)");
	uint64_t built_bits = cw_vmcoreinfo_number(info, "NUMBER(VA_BITS)");
	uint64_t bits = unused_bits ? 64 - unused_bits : built_bits;

	if ((page_size != 4 << 10 && page_size != 16 << 10 && page_size != 64 << 10) || bits < 36 ||
	    bits > 52 || built_bits < bits || built_bits > 52)
		return false;

	unsigned page_bits = (unsigned)__builtin_ctzll(page_size);
	*ret = (struct cw_paging){
		.root = cw_vmcoreinfo_number(info, "SYMBOL(swapper_pg_dir)") -
			cw_vmcoreinfo_number(info, "NUMBER(kimage_voffset)"),
		.page_bits = page_bits,
		/* With 64 KiB pages, the top table is as large as the build allows. */
		.address_bits = (unsigned)(page_bits == 16 ? built_bits : bits),
		.frame_mask = CW_BITS(page_bits, 47),
		.leaf_mask = CW_BIT(1),
	};
	dump->pointer_auth_bits = CW_BITS(bits, 63);
	return true;
}

/* struct cpu_context: x19 to x29, sp and pc. */
static void read_arm64_context(struct cw_dump *dump, uint64_t member, struct cw_regs *ret)
{
	const struct cw_reg_layout layout =
		CW_LAYOUT(104, CW_RUN(19, 11, 8, 0), CW_RUN(CW_AARCH64_SP, 2, 8, 88));

	load_registers(dump, member, &layout, ret);
}

static const struct cw_kernel_port ports[] = {
	{ EM_X86_64, "SYMBOL(init_top_pgt)", read_x86_64_paging, "thread.sp", read_x86_64_context },
	{ EM_AARCH64, "NUMBER(kimage_voffset)", read_arm64_paging, "thread.cpu_context",
	  read_arm64_context, 304 },
};

const struct cw_kernel_port *cw_kernel_port_for(struct cw_bytes info)
{
	for (size_t i = 0; i < CW_COUNT(ports); i++)
		if (cw_vmcoreinfo_text(info, ports[i].telling_key).size)
			return &ports[i];
	return NULL;
}
