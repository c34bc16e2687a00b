/* Typed values, read from the constants of a program that the test compiles. */
#include "unit.h"

#include "symbols/dwarf/libdw_unit.h"
#include "values/array.h"
#include "values/print.h"
#include "values/type_name.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char source[] = "struct first { int shared, low; };\n"
			     "struct second { long far; };\n"
			     "template <class A, int N, class... Rest> struct pack { A a; };\n"
			     "typedef short cell;\n"
			     "struct all : first, second {\n"
			     "  int shared;\n"
			     "  union { unsigned inner; };\n"
			     "  int small : 5, negative : 7;\n"
			     "  cell grid[2][3];\n"
			     "  const long *list, *null;\n"
			     "  pack<char, 3, double, second> packed;\n"
			     "};\n"
			     "const long numbers[] = { 10, -20, 30 };\n"
			     "extern const all sample = { { 1, 2 }, { 3 }, 4, { 5 }, 6, -7,\n"
			     "  { { 11, 12, 13 }, { 21, 22, 23 } }, numbers, nullptr, { 'x' } };\n"
			     "extern \"C\" void _start() {}\n";

static struct cw_value_context context;

static bool open_program(void)
{
	static const struct cw_symbol_options options = { .cache = CW_CACHE_OFF };
	char directory[] = "/tmp/corewalk-values-XXXXXX", path[64], command[160];
	struct cw_error error;

	if (!mkdtemp(directory))
		return false;
	snprintf(path, sizeof(path), "%s/program", directory);
	snprintf(command, sizeof(command),
		 "c++ -std=c++17 -g -fno-pie -static -nostdlib -x c++ - -o %s", path);

	FILE *compiler = popen(command, "w");
	if (compiler)
		fputs(source, compiler);
	if (compiler && !pclose(compiler) &&
	    cw_space_create_for_file(path, &(struct cw_search_options){ .offline = true },
				     &context.space, &error))
		context.symbols = cw_symbols_create(context.space,
						    (struct cw_symbol_providers){ 0 }, &options);
	unlink(path);
	rmdir(directory);
	return context.symbols != NULL;
}

/* Void if the program cannot be built or read. */
static struct cw_typed_value sample(void)
{
	struct cw_typed_value none = { .context = &context };
	struct cw_symbol start, object;
	Dwarf_Die unit;

	if ((!context.symbols && !open_program()) ||
	    !cw_symbols_find(context.symbols, context.space->main, "_start", &start) ||
	    !cw_symbols_find(context.symbols, context.space->main, "sample", &object) ||
	    !cw_symbols_libdw_unit(context.symbols, context.space->main, start.range.start, &unit))
		return none;
	context.budget = 1000;
	CW_EACH_CHILD (child, &unit)
		if (!strcmp(dwarf_diename(child) ?: "", "sample"))
			return cw_value_at(none, cw_type_of_die(child, child->cu),
					   object.range.start);
	return none;
}

static bool equals(struct cw_typed_value value, int64_t expected)
{
	uint64_t number;

	return cw_as_integer(value, &number) && (int64_t)number == expected;
}

TEST(members_are_found_through_bases_and_anonymous_members)
{
	struct cw_typed_value all = sample();

	REQUIRE(!cw_is_void(all));
	CU_ASSERT(equals(cw_member(all, "low"), 2));
	CU_ASSERT(equals(cw_member(all, "far"), 3));
	CU_ASSERT(equals(cw_member(all, "shared"), 4));
	CU_ASSERT(equals(cw_member(all, "inner"), 5));
	CU_ASSERT(equals(cw_member(all, "small"), 6));
	CU_ASSERT(equals(cw_member(all, "negative"), -7));
}

TEST(arrays_and_pointers_are_indexed)
{
	CW_SCOPED_ARENA(arena);
	struct cw_typed_value all = sample();

	REQUIRE(!cw_is_void(all));
	CU_ASSERT(equals(cw_dereference(cw_member(all, "list")), 10));
	CU_ASSERT(equals(cw_element(cw_member(all, "list"), 1), -20));

	struct cw_typed_value row = cw_element(cw_member(all, "grid"), 1);
	CU_ASSERT(equals(cw_element(row, 2), 23));
	CU_ASSERT_EQUAL(cw_type_size(row.type), 3 * sizeof(short));
	CU_ASSERT_STRING_EQUAL(cw_type_text(row.type, &arena), "cell[3]");
	CU_ASSERT_STRING_EQUAL(cw_value_text(row, &arena), "{21, 22, 23}");
}

TEST(a_failure_carries_through_a_chain)
{
	struct cw_typed_value all = sample();
	uint64_t number;

	REQUIRE(!cw_is_void(all));
	CU_ASSERT(
		cw_is_void(cw_element(cw_dereference(cw_member(cw_member(all, "no"), "low")), 0)));
	CU_ASSERT(cw_is_void(cw_dereference(cw_member(all, "low"))));
	CU_ASSERT(cw_is_void(cw_element(cw_member(all, "low"), 0)));
	CU_ASSERT_FALSE(cw_as_integer(cw_member(all, "packed"), &number));

	struct cw_typed_value at_null = cw_dereference(cw_member(all, "null"));
	CU_ASSERT(!cw_is_void(at_null) && !at_null.place.address);
	CU_ASSERT_FALSE(cw_as_integer(at_null, &number));
}

TEST(type_arguments_are_counted_through_packs)
{
	struct cw_type pack = cw_member(sample(), "packed").type;

	CU_ASSERT_STRING_EQUAL(cw_type_name(cw_type_argument(pack, 0)), "char");
	CU_ASSERT_STRING_EQUAL(cw_type_name(cw_type_argument(pack, 1)), "double");
	CU_ASSERT_STRING_EQUAL(cw_type_name(cw_type_argument(pack, 2)), "second");
	CU_ASSERT_EQUAL(cw_type_kind(cw_type_argument(pack, 3)), CW_TYPE_VOID);
}
