#include "unit.h"

#include "base/text_scan.h"
#include "loaders/process_facts.h"

TEST(a_status_field_is_found_by_its_whole_name)
{
	static const char status[] = "Name:\t Pid: 1 \nPidfd:\t2\nPPid:\t3\nGroups:\t\nPid:\t4";

	CU_ASSERT_EQUAL(cw_status_number(status, "Pid"), 4);
	CU_ASSERT(cw_bytes_are(cw_status_field(cw_bytes_of(status), "Name"), " Pid: 1 "));
	CU_ASSERT(cw_bytes_are(cw_status_field(cw_bytes_of(status), "Groups"), ""));
	CU_ASSERT_PTR_NULL(cw_status_field(cw_bytes_of(status), "Uid").data);
}
