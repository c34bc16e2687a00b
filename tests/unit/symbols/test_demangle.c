#include "symbols/demangle.h"

#include "unit.h"

#include <stdio.h>
#include <string.h>

static void expect_name(const char *symbol, const char *expected)
{
	CW_SCOPED_ARENA(arena);
	const char *name = cw_function_name(&arena, symbol);

	REQUIRE(name);
	if (strcmp(name, expected) != 0)
		fprintf(stderr, "%s gave %s\n", symbol, name);
	CU_ASSERT_STRING_EQUAL(name, expected);
}

TEST(decorations_of_c_symbols_go)
{
	expect_name("main", "main");
	expect_name("parse.cold", "parse");
	expect_name("parse.part.0.constprop.0", "parse");
	expect_name("parse.isra.0.cold", "parse");
	expect_name("parse.lto_priv.0", "parse");
	expect_name("parse.llvm.1234567", "parse");
	expect_name("nested.0", "nested");
	expect_name("fopen@@GLIBC_2.2.5", "fopen");
	expect_name("memcpy@GLIBC_2.2.5", "memcpy");
	expect_name("__GI_raise", "raise");
	expect_name(".dotted", "dotted");
	expect_name("__shapes_MOD_fill.part.0", "shapes::fill");
	expect_name("__BN_MOD_exp", "__BN_MOD_exp");
}

TEST(dots_that_belong_to_a_name_stay)
{
	expect_name("main.main", "main.main");
	expect_name("net/http.(*conn).serve", "net/http.(*conn).serve");
	expect_name("main._omp_fn.0", "main._omp_fn");
	expect_name("_GLOBAL__sub_I_store.cc", "_GLOBAL__sub_I_store.cc");
	expect_name("a.partial", "a.partial");
}

static void expect_start(const char *symbol, const char *expected)
{
	CW_SCOPED_ARENA(arena);
	const char *name = cw_function_name(&arena, symbol);

	CU_ASSERT(name && strncmp(name, expected, strlen(expected)) == 0);
}

/* A newer libiberty gives the arguments too. */
TEST(constraints_cost_only_the_template_arguments)
{
	expect_start("_ZN4shop4CartIiE3addIlTnNSt9enable_ifIXsr3std13is_integral_vIT_"
		     "EEiE4typeELi0EEEvS4_",
		     "shop::Cart<int>::add<");
	expect_start("_Z5twiceITk5SmalliEiT_.cold", "twice<");
	expect_start("_Z4callITnPFvvEXadL_Z4workvEEEvv", "call<");
}

TEST(cxx_names_are_qualified_and_bare)
{
	expect_name("_ZNK4shop4Cart3addEi", "shop::Cart::add");
	expect_name("_ZN4shop4CartC2Ev.cold", "shop::Cart::Cart");
	expect_name("_Z3maxIiET_S0_S0_", "max<int>");
	expect_name("_ZN4shop4CartclEi", "shop::Cart::operator()");
	expect_name("_ZN4shop4nameB5cxx11Ev", "shop::name");
	expect_name("_ZN12_GLOBAL__N_14workEv.isra.0", "(anonymous namespace)::work");
	expect_name("_ZL5localv", "local");
	expect_name("_ZSt9terminatev@@GLIBCXX_3.4", "std::terminate");
	expect_name("_ZThn8_N4Cart3addEPFviE", "non-virtual thunk to Cart::add");
	expect_name("_ZZ4mainENKUlvE_clEv", "main::{lambda()#1}::operator()");
}

TEST(rust_names_have_no_hash)
{
	expect_name("_ZN4core9panicking5panic17h0123456789abcdefE", "core::panicking::panic");
	expect_name("_ZN3app4work17h0123456789abcdefE.llvm.42", "app::work");
	expect_name(
		"_ZN47_$LT$app..Row$u20$as$u20$core..clone..Clone$GT$5clone17h0123456789abcdefE",
		"<app::Row as core::clone::Clone>::clone");
	expect_name("_RNvNtCs1234_3app5store5flush", "app::store::flush");
}

TEST(what_cannot_be_demangled_stays)
{
	expect_name("_Z", "_Z");
	expect_name("_ZN99short", "_ZN99short");
	expect_name("_Rest", "_Rest");
	expect_name("@", "@");
	expect_name("", "");
}

TEST(a_symbol_of_thousands_of_characters_is_demangled)
{
	CW_SCOPED_ARENA(arena);

	expect_name(cw_arena_printf(&arena, "_ZN3001n%03000d3runEv", 0),
		    cw_arena_printf(&arena, "n%03000d::run", 0));
}

TEST(a_name_that_doubles_with_each_argument_is_cut)
{
	static const char numbers[] = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
	CW_SCOPED_ARENA(arena);
	const char *symbol = "_Z1fI1PIiiE";

	for (const char *previous = numbers; *previous; previous++)
		symbol = cw_arena_printf(&arena, "%sS0_IS%c_S%c_E", symbol, *previous, *previous);

	const char *name = cw_function_name(&arena, cw_arena_printf(&arena, "%sEvv", symbol));
	REQUIRE(name && strlen(name) > 1000);
	CU_ASSERT(strncmp(name, "f<P<int, int>, P<P<int, int>", 28) == 0);
	CU_ASSERT_STRING_EQUAL(name + strlen(name) - 3, "...");
}

TEST(type_names)
{
	CW_SCOPED_ARENA(arena);

	CU_ASSERT_STRING_EQUAL(cw_demangle_type(&arena, "St13runtime_error"), "std::runtime_error");
	CU_ASSERT_STRING_EQUAL(cw_demangle_type(&arena, "PKc"), "char const*");
	CU_ASSERT_STRING_EQUAL(cw_demangle_type(&arena, "*N12_GLOBAL__N_14OopsE"),
			       "(anonymous namespace)::Oops");
	CU_ASSERT_STRING_EQUAL(cw_demangle_type(&arena, "!"), "!");
}
