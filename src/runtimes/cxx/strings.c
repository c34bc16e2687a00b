#include "runtimes/cxx/strings.h"

#include "base/cursor.h"
#include "base/text.h"
#include "runtimes/cxx/parts.h"
#include "values/qualified_name.h"

enum {
	GNU_STRING_BUFFER = 16,
	LLVM_STRING_WORDS = 3,
};

struct text {
	struct cw_typed_value first;
	uint64_t length, capacity;
};

enum library {
	UNKNOWN,
	GNU,
	LLVM,
};

/* Clang only declares std::string, which the library instantiates. Its namespace names its ABI. */
static enum library library_of_declared(struct cw_typed_value string)
{
	if (!cw_type_is_incomplete(string.type) ||
	    !cw_starts_with(cw_type_name(string.type), "basic_string<char,"))
		return UNKNOWN;

	const char *name = cw_qualified_name(string.context, &string.type.plain);
	if (cw_starts_with(name, "std::__cxx11::"))
		return GNU;
	return cw_starts_with(name, "std::__1::") || cw_starts_with(name, "std::__ndk1::")
		       ? LLVM
		       : UNKNOWN;
}

uint64_t cw_cxx_size(struct cw_typed_value value)
{
	uint64_t word = value.context->space->dump->word;
	enum library library = library_of_declared(value);

	if (library == UNKNOWN)
		return cw_type_size(value.type);
	return library == GNU ? 2 * word + GNU_STRING_BUFFER : LLVM_STRING_WORDS * word;
}

static struct cw_typed_value characters_at(struct cw_typed_value from, uint64_t address)
{
	static const struct cw_basic_type character = { "char", 1, CW_ENCODING_SIGNED };

	return cw_value_at(from, (struct cw_type){ .basic = &character }, address);
}

static bool read_declared(struct cw_typed_value string, enum library library, struct text *ret)
{
	const struct cw_dump *dump = string.context->space->dump;
	uint64_t word = dump->word, words[LLVM_STRING_WORDS];
	uint8_t bytes[sizeof(words)];

	if (string.place.assembled ||
	    cw_read_value(string, bytes, LLVM_STRING_WORDS * word) != CW_PRESENT)
		return false;
	for (size_t i = 0; i < LLVM_STRING_WORDS; i++)
		words[i] = cw_load(bytes + i * word, word, dump->big_endian);
	if (library == GNU) {
		bool is_short = words[0] == string.place.address + 2 * word;

		*ret = (struct text){ characters_at(string, words[0]), words[1],
				      is_short ? GNU_STRING_BUFFER - 1 : words[2] };
	} else if (bytes[0] & (dump->big_endian ? 0x80 : 1)) {
		*ret = (struct text){ characters_at(string, words[2]), words[1], words[0] };
	} else {
		*ret = (struct text){ characters_at(string, string.place.address + 1),
				      bytes[0] >> !dump->big_endian, LLVM_STRING_WORDS * word - 2 };
	}
	return true;
}

static bool read_gnu(struct cw_typed_value string, struct text *ret)
{
	struct cw_typed_value holder = cw_member_at(string, "_M_dataplus"),
			      pointer = cw_member_at(holder, "_M_p"),
			      length = cw_member_at(string, "_M_string_length"),
			      buffer = cw_member_at(string, "_M_local_buf");

	/* Clang may only declare the holder's type. If it is one word long, that is the pointer. */
	if (!cw_is_void(holder) && cw_is_void(pointer) &&
	    length.place.address - holder.place.address == cw_type_size(length.type)) {
		pointer = holder;
		pointer.type = cw_pointer_to(cw_type_target(buffer.type),
					     string.context->space->dump->word);
	}
	ret->first = cw_dereference(pointer);
	if (!buffer.place.assembled && ret->first.place.address == buffer.place.address)
		ret->capacity =
			cw_type_size(buffer.type) / (cw_type_size(ret->first.type) ?: 1) - 1;
	else if (!buffer.place.assembled)
		cw_as_integer(cw_member_at(string, "_M_allocated_capacity"), &ret->capacity);
	return !cw_is_void(ret->first) && cw_as_integer(length, &ret->length);
}

/* Before version 15 the flag of a long string is a bit of the short one's size. */
static bool read_llvm(struct cw_typed_value forms, struct text *ret)
{
	struct cw_typed_value size = cw_member_at(forms, "__s.__size_"),
			      buffer = cw_member_at(forms, "__s.__data_");
	uint64_t is_long;

	if (!cw_as_integer(size, &ret->length))
		return false;
	if (!cw_as_integer(cw_member_at(forms, "__s.__is_long_"), &is_long)) {
		bool is_low_bit = (size.place.address < buffer.place.address) !=
				  forms.context->space->dump->big_endian;

		is_long = ret->length & (is_low_bit ? 1 : 0x80);
		ret->length >>= is_low_bit;
	}
	if (is_long) {
		ret->first = cw_dereference(cw_member_at(forms, "__l.__data_"));
		return !cw_is_void(ret->first) &&
		       cw_as_integer(cw_member_at(forms, "__l.__size_"), &ret->length);
	}
	ret->first = buffer;
	ret->first.type = cw_type_target(buffer.type);
	ret->capacity = cw_type_size(buffer.type) / (cw_type_size(ret->first.type) ?: 1) - 1;
	return !cw_is_void(ret->first);
}

static bool read_text(struct cw_typed_value string, struct text *ret)
{
	enum library library = library_of_declared(string);

	ret->capacity = UINT64_MAX;
	if (library != UNKNOWN)
		return read_declared(string, library, ret);
	if (!cw_starts_with(cw_type_name(string.type), "basic_string_view<"))
		return read_gnu(string, ret) || read_llvm(cw_cxx_part(string, "__r_|__rep_"), ret);
	ret->first = cw_dereference(cw_member_at(string, "_M_str|__data_|__data"));
	return !cw_is_void(ret->first) &&
	       cw_as_integer(cw_member_at(string, "_M_len|__size_|__size"), &ret->length);
}

bool cw_print_cxx_string(struct cw_printing *printing, struct cw_typed_value string)
{
	struct text text;

	if (!read_text(string, &text))
		return false;
	if (text.length > text.capacity)
		fputs("<damaged>", printing->out);
	else if (!cw_print_string(printing, text.first, text.length))
		fputs("<unavailable>", printing->out);
	return true;
}

bool cw_visit_cxx_string(struct cw_typed_value string, struct cw_item_visit *visit)
{
	struct text text;

	if (!read_text(string, &text))
		return false;
	visit->count = text.length;
	if (text.length > text.capacity)
		visit->state = CW_VISIT_DAMAGED;
	cw_yield_run(visit, text.first, text.length);
	return true;
}
