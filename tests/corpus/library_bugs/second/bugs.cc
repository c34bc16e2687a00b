// packages: absl_statusor eigen3 yaml-cpp
#include "../driver.h"

#include <Eigen/Core>
#include <absl/status/statusor.h>
#include <yaml-cpp/yaml.h>

static absl::StatusOr<int> fetch(int key)
{
	if (key < 100)
		return absl::NotFoundError("no such key");
	return key;
}

static int absl_unchecked_price(int variant)
{
	return fetch(variant).value() * 2;
}

static int absl_unchecked_stock(int variant)
{
	return fetch(variant + 1).value() + 3;
}

static int eigen_bad_row(int variant)
{
	Eigen::MatrixXi weights = Eigen::MatrixXi::Zero(variant + 1, 2);

	return weights(variant + 5, 0);
}

static int eigen_bad_column(int variant)
{
	Eigen::MatrixXi biases = Eigen::MatrixXi::Zero(2, variant + 1);

	return biases(0, variant + 5);
}

static int eigen_bad_sum(int variant)
{
	Eigen::VectorXi left = Eigen::VectorXi::Zero(variant + 1), right = Eigen::VectorXi::Zero(9);

	return (left + right).size();
}

static int yaml_bad_timeout(int variant)
{
	return YAML::Load("timeout: soon" + std::to_string(variant))["timeout"].as<int>();
}

static int yaml_bad_retries(int variant)
{
	return YAML::Load("retries: few" + std::to_string(variant))["retries"].as<int>();
}

static int yaml_open_list(int variant)
{
	return YAML::Load("[" + std::to_string(variant)).size();
}

static int yaml_open_roster(int variant)
{
	return YAML::Load("[a, " + std::to_string(variant)).size();
}

BUGS(BUG(absl_unchecked_price), BUG(absl_unchecked_stock), BUG(eigen_bad_row),
     BUG(eigen_bad_column), BUG(eigen_bad_sum), BUG(yaml_bad_timeout), BUG(yaml_bad_retries),
     BUG(yaml_open_list), BUG(yaml_open_roster))
