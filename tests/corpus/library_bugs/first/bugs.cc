// packages: libglog gtest fmt
#include "../driver.h"

#include <fmt/core.h>
#include <glog/logging.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

static int glog_shards(int variant)
{
	CHECK_GT(variant, 50) << "no shards";
	return variant;
}

static int glog_commit(int variant)
{
	CHECK(variant > 90) << "transaction lost";
	return variant;
}

static int glog_fatal(int variant)
{
	LOG_IF(FATAL, variant >= 0) << "disk " << variant << " is gone";
	return variant;
}

static int json_missing_port(int variant)
{
	return nlohmann::json{ { "host", variant } }.at("port").get<int>();
}

static int json_missing_user(int variant)
{
	return nlohmann::json{ { "group", variant } }.at("user").get<int>();
}

static int json_wrong_type(int variant)
{
	return nlohmann::json(std::to_string(variant)).get<int>();
}

static int json_bad_reply(int variant)
{
	return nlohmann::json::parse("[" + std::to_string(variant)).size();
}

static int json_bad_config(int variant)
{
	return nlohmann::json::parse("[" + std::to_string(variant) + ",").size();
}

static int fmt_bad_title(int variant)
{
	return fmt::format(fmt::runtime("{} {}"), variant).size();
}

static int fmt_bad_footer(int variant)
{
	return fmt::format(fmt::runtime("{} of {}"), variant).size();
}

static const int *volatile numbers;

static int first_of(const int *items)
{
	return *items;
}

TEST(List, Empty)
{
	EXPECT_EQ(first_of(numbers), 1);
}

TEST(Tree, Empty)
{
	EXPECT_EQ(first_of(numbers), 2);
}

static int run_suite(const char *filter)
{
	testing::InitGoogleTest();
	GTEST_FLAG_SET(filter, filter);
	return RUN_ALL_TESTS() + 1;
}

static int gtest_list(int)
{
	return run_suite("List.*") * 2;
}

static int gtest_tree(int)
{
	return run_suite("Tree.*") * 3;
}

BUGS(BUG(glog_shards), BUG(glog_commit), BUG(glog_fatal), BUG(json_missing_port),
     BUG(json_missing_user), BUG(json_wrong_type), BUG(json_bad_reply), BUG(json_bad_config),
     BUG(fmt_bad_title), BUG(fmt_bad_footer), BUG(gtest_list), BUG(gtest_tree))
