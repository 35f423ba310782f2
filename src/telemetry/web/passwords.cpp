#include "telemetry/web/passwords.h"

#include <crypt.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#include "base/lookup.h"
#include "base/text.h"

namespace dray::telemetry::web {
namespace {

/// After a wrong password the checker rests this many times as long as the check took. So wrong passwords get a
/// quarter of a core at most, and cannot use up a container's CPU limit.
constexpr int rest_factor = 3;

bool matches_hash(const std::string& password, const std::string& hash) {
  const auto scratch = std::make_unique<crypt_data>();
  const char* computed = crypt_rn(password.c_str(), hash.c_str(), scratch.get(), sizeof(crypt_data));
  return computed && std::string_view(computed).size() == hash.size() &&
         CRYPTO_memcmp(computed, hash.data(), hash.size()) == 0;
}

}  // namespace

bool is_bcrypt_hash(std::string_view text) {
  const auto parts = split(text, '$');  // $2y$10$SALTHASH
  if (parts.size() != 4 || !parts[0].empty() || !contains(std::array{"2a", "2b", "2y"}, parts[1])) return false;
  const std::int64_t cost = parts[2].size() == 2 ? parse_integer(parts[2]).value_or(0) : 0;
  const auto is_of_alphabet = [](unsigned char c) { return c == '.' || c == '/' || std::isalnum(c) != 0; };
  return 4 <= cost && cost <= 31 && parts[3].size() == 53 && std::ranges::all_of(parts[3], is_of_alphabet);
}

PasswordChecker::Fingerprint PasswordChecker::fingerprint_of(const Users& users, const Credentials& credentials) {
  const std::string* hash = find_in(users, credentials.user);
  const std::string text = fmt::format("{}:{}:{}", hash ? *hash : "", credentials.user, credentials.password);
  Fingerprint fingerprint{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), fingerprint.data());
  return fingerprint;
}

Password PasswordChecker::recall(const Users& users, const Credentials& credentials) const {
  const Fingerprint fingerprint = fingerprint_of(users, credentials);
  if (const Fingerprint* right = find_in(right_, credentials.user); right && *right == fingerprint)
    return Password::Right;
  return fingerprint == latest_wrong_ ? Password::Wrong : Password::Unchecked;
}

void PasswordChecker::try_check(const Users& users, const Credentials& credentials, os::Steady::time_point now) {
  if (running_ || now < rests_until_) return;
  // An unknown user's check takes as long as any other, so that the time does not tell who has an account.
  const std::string* own_hash = find_in(users, credentials.user);
  auto check = [password = credentials.password, hash = own_hash ? *own_hash : users.begin()->second,
                is_known = own_hash != nullptr] {
    return Outcome{.is_right = matches_hash(password, hash) && is_known, .ended = os::Steady::now()};
  };
  running_ = Check{.user = credentials.user,
                   .fingerprint = fingerprint_of(users, credentials),
                   .started = now,
                   .outcome = std::async(std::launch::async, std::move(check))};
}

void PasswordChecker::collect() {
  if (!running_ || running_->outcome.wait_for(Duration{}) != std::future_status::ready) return;
  const Outcome outcome = running_->outcome.get();
  if (outcome.is_right) {
    right_[running_->user] = running_->fingerprint;
  } else {
    latest_wrong_ = running_->fingerprint;
    rests_until_ = outcome.ended + rest_factor * (outcome.ended - running_->started);
  }
  running_.reset();
}

}  // namespace dray::telemetry::web
