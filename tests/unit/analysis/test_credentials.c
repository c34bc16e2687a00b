#include "analysis/privacy/credentials.h"
#include "analysis/privacy/mask.h"
#include "base/text_scan.h"
#include "unit.h"

#include <stdio.h>

static void check_masked(const char *text, const char *expected)
{
	CW_SCOPED_ARENA(arena);
	const char *masked = cw_masked_text(NULL, text, &arena);

	REQUIRE(masked);
	if (strcmp(masked, expected) != 0)
		fprintf(stderr, "%s\n  became %s\n", text, masked);
	CU_ASSERT_STRING_EQUAL(masked, expected);
	CU_ASSERT_STRING_EQUAL(cw_masked_text(NULL, masked, &arena), expected);
}

TEST(credentials_are_masked)
{
	static const char *const cases[][2] = {
		{ "to postgres://u:pw@db failed", "to postgres://u:***@db failed" },
		{ "redis://:p@ss:w0rd@db:6379/0", "redis://:***@db:6379/0" },
		{ "amqp://u:ab/cd+e@db/x@y", "amqp://u:***@db/x@y" },
		{ "ftp://u:1234@db/", "ftp://u:***@db/" },
		{ "https://0a1b2c3d4e5f6a7b8c9d@git/x", "https://***@git/x" },
		{ "dial root:s3cret@tcp(db:3306)/x", "dial root:***@tcp(db:3306)/x" },
		{ "password=hunter and more", "password=*** and more" },
		{ "PGPASSWORD=a&b;c,d psql", "PGPASSWORD=*** psql" },
		{ "Server=db;Pwd=abc;Uid=u", "Server=db;Pwd=***;Uid=u" },
		{ "/x?access_token=abc&page=2", "/x?access_token=***&page=2" },
		{ "/x?key=0a1b2c3d4e5f6a7b8c9d", "/x?key=***" },
		{ "password = hunter", "password = ***" },
		{ "password: hunter", "password: ***" },
		{ "api-key: ab12 was refused", "api-key: *** was refused" },
		{ "token: a1b2c3d4 expired", "token: *** expired" },
		{ "{\"apiKey\": \"a \\\" b\", \"n\": 1}", "{\"apiKey\": \"***\", \"n\": 1}" },
		{ "{\\\"secret\\\":\\\"a b\\\"}", "{\\\"secret\\\":\\\"***\\\"}" },
		{ "{'client_secret': 'a b'}", "{'client_secret': '***'}" },
		{ "Config { password: \"cut of", "Config { password: \"***" },
		{ "{User:bob Password:hunter Port:1}", "{User:bob Password:*** Port:1}" },
		{ "'token' => 'abc'", "'token' => '***'" },
		{ "<password>a b</password>", "<password>***</password>" },
		{ "tool --password hunter -v", "tool --password *** -v" },
		{ "bad password 'hunter' for bob", "bad password '***' for bob" },
		{ "Authorization: Bearer abc def", "Authorization: Bearer *** def" },
		{ "\"Authorization\":\"Basic dTpw\"", "\"Authorization\":\"Basic ***\"" },
		{ "sent Bearer a1b2c3d4.", "sent Bearer ***" },
		{ "Cookie: a=1; b=2\nHost: x", "Cookie: ***\nHost: x" },
		{ "bad eyJhbGciOiJIUzI1NiJ9.e30.c2ln.", "bad ***." },
		{ "-----BEGIN EC PRIVATE KEY-----\nMH\n-----END EC PRIVATE KEY-----",
		  "-----BEGIN EC PRIVATE KEY-----***-----END EC PRIVATE KEY-----" },
	};

	for (size_t i = 0; i < CW_COUNT(cases); i++)
		check_masked(cases[i][0], cases[i][1]);
}

TEST(what_only_speaks_of_credentials_stays)
{
	static const char *const texts[] = {
		"app: auth.c:12: check_password: Assertion `password != NULL' failed.",
		"app: token.c:7: int next_token(): Assertion `token == END' failed.",
		"auth::Token::parse(Secret::Kind)",
		"unexpected token: '}' at line 3",
		"unexpected token: identifier",
		"invalid password: too short",
		"open /etc/passwd: denied",
		"key=5 token_count=1234567 password=null password_file=/run/pw author=Ann",
		"http://db:8080/users/@bob ssh://git@example.org/x http://[::1]:80/a@b",
		"main.c:12@plt, bob@example.org",
		"the bearer of the token is unknown",
		"*** stack smashing detected ***: terminated",
	};

	for (size_t i = 0; i < CW_COUNT(texts); i++)
		check_masked(texts[i], texts[i]);
}

TEST(secret_names_are_known_by_their_words)
{
	static const char *const secret[] = { "DB_PASS", "MYSQL_PWD", "GITHUB_TOKEN", "STRIPE_KEY",
					      "npm_config__authToken" };
	static const char *const plain[] = { "PWD",           "OLDPWD",  "GIT_AUTHOR_NAME",
					     "SSH_AUTH_SOCK", "COMPASS", "TOKENIZERS_PARALLELISM" };

	for (size_t i = 0; i < CW_COUNT(secret); i++)
		CU_ASSERT(cw_is_secret_name(cw_bytes_of(secret[i])));
	for (size_t i = 0; i < CW_COUNT(plain); i++)
		CU_ASSERT(!cw_is_secret_name(cw_bytes_of(plain[i])));
}
