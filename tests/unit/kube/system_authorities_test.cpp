#include "os/system_authorities.h"

#include "support/process.h"
#include "support/testing.h"

namespace dray::test {
namespace {

TEST(SystemAuthorities, AreFoundWhereEachDistributionKeepsThem) {
  for (const char* bundle :
       {"etc/ssl/certs/ca-certificates.crt", "etc/pki/tls/certs/ca-bundle.crt", "etc/ssl/ca-bundle.pem",
        "etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "etc/ssl/cert.pem"}) {
    Scratch root;
    const std::string file = root.write(bundle, "certificates");
    EXPECT_EQ(os::find_system_authorities({}, root.path()).bundle, file);
  }
}

TEST(SystemAuthorities, HaveNoBundleOnAnEmptyMachine) {
  const Scratch root;
  const os::SystemAuthorities found = os::find_system_authorities({}, root.path());
  EXPECT_EQ(found.bundle_or_null(), nullptr);
  EXPECT_EQ(found.folders, root.path("etc/ssl/certs"));
}

TEST(SystemAuthorities, ComeFromTheEnvironmentFirst) {
  Scratch root;
  root.write("etc/ssl/cert.pem", "certificates");
  const os::Environment environment(
      os::Environment::Variables{{"SSL_CERT_FILE", "/own.pem"}, {"SSL_CERT_DIR", "/a:/b"}});
  const os::SystemAuthorities found = os::find_system_authorities(environment, root.path());
  EXPECT_EQ(found.bundle, "/own.pem");
  EXPECT_EQ(found.folders, "/a:/b");
}

}  // namespace
}  // namespace dray::test
