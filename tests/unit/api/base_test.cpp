#include "base/encoding.h"
#include "base/quantity.h"
#include "base/text.h"
#include "base/time.h"
#include "support/property.h"

namespace dray::test {
namespace {

Quantity quantity(std::string_view text) { return must(Quantity::parse(text)); }

TEST(Quantity, OneTooLargeForABinarySuffixIsSpeltWithout) {
  const Quantity huge = must(Quantity::parse("9223372036854775808E1"));
  EXPECT_EQ(must(Quantity::parse(Quantity::of(huge.nanos()).text())), huge);
}

TEST(Quantities, CompareByValueWhateverTheSpelling) {
  for (const auto& [a, b] : {std::pair{"1.5Gi", "1536Mi"},
                             {"1000", "1k"},
                             {"1e3", "1k"},
                             {"1E+3", "1k"},
                             {"1E", "1e18"},
                             {"1500m", "1.5"},
                             {".5", "500m"},
                             {"+2.", "2"},
                             {"0.1n", "1n"},
                             {"-0.1n", "-1n"},
                             {"16Ei", "9223372036854775807"},
                             {"0e9999999", "0"}}) {
    EXPECT_TRUE(quantity(a) == quantity(b)) << a << " and " << b;
  }
  EXPECT_TRUE(quantity("1G") < quantity("1Gi"));
  EXPECT_TRUE(quantity("1e100") > quantity("1000E"));
}

TEST(Quantities, RefuseWhatKubernetesRefuses) {
  for (const char* text : {"", "1K", "Gi", "1.2.3", "1 Gi", "1e", "1e+-2", "1_", "--1", "1gi"}) {
    EXPECT_THAT(error_of(Quantity::parse(text)), HasSubstr("not a quantity")) << text;
  }
}

RC_GTEST_PROP(Quantities, BinarySuffixesAreExact, (std::uint32_t count)) {
  RC_ASSERT(quantity(fmt::format("{}Mi", count)).nanos() == quantity(std::to_string(count * 1048576ULL)).nanos());
}

TEST(Times, TakeOffsetsAndFractions) {
  EXPECT_EQ(format_time(must(parse_time("2026-03-01T01:30:00+02:00"))), "2026-02-28T23:30:00Z");
  EXPECT_EQ(format_micro_time(must(parse_time("2026-03-01t00:00:00.25z"))), "2026-03-01T00:00:00.250000Z");
  for (const char* text : {"", "2026-02-30T00:00:00Z", "2026-01-01T24:00:00Z", "2026-01-01T00:00:00", "tomorrow"}) {
    EXPECT_FALSE(parse_time(text)) << text;
  }
}

RC_GTEST_PROP(Times, SurviveARoundTrip, (std::uint32_t seconds, std::uint8_t millis)) {
  const Time time{std::chrono::seconds(seconds) + Duration(millis)};
  RC_ASSERT(must(parse_time(format_micro_time(time))) == time);
  RC_ASSERT(must(parse_duration(format_duration(time.time_since_epoch()))) == time.time_since_epoch());
}

TEST(Durations, ReadAsInGo) {
  EXPECT_EQ(must(parse_duration("1h30m")), 90min);
  EXPECT_EQ(must(parse_duration("1.5H")), 90min);
  EXPECT_EQ(must(parse_duration("250ms")), 250ms);
  EXPECT_EQ(must(parse_duration("99999999999999999999h")), longest_duration);
  for (const char* text : {"", "10", "m", "-5s", "1x", "1..5s"}) EXPECT_FALSE(parse_duration(text)) << text;
}

TEST(Text, ControlCharactersBecomeVisible) {
  EXPECT_EQ(printable("a\x1b[2Jb\nc"), "a\\u001b[2Jb\\nc");
  EXPECT_EQ(printable("gr\xc3\xbc\xc3\x9f \xc2\x9b \xff"), "gr\xc3\xbc\xc3\x9f \\u009b \\xff");
}

RC_GTEST_PROP(Text, PrintableOutputNeedsNoFurtherEscaping, (const std::string& bytes)) {
  const std::string safe = printable(bytes);
  RC_ASSERT(printable(safe) == safe);
  RC_ASSERT(std::ranges::none_of(safe, [](char c) { return c >= 0 && c < ' '; }));
}

TEST(Text, NumbersSortByValue) {
  std::vector<std::string> names{"gpu-10", "gpu-2-mig", "gpu-2", "gpu-1"};
  std::ranges::sort(names, natural_less);
  EXPECT_THAT(names, ElementsAre("gpu-1", "gpu-2", "gpu-2-mig", "gpu-10"));
}

TEST(Text, TheDigestInStoredNamesNeverChanges) { EXPECT_EQ(digest("a"), "dc4c860143ef"); }

RC_GTEST_PROP(Encoding, Base64SurvivesARoundTrip, (const std::string& bytes)) {
  RC_ASSERT(must(decode_base64(encode_base64(bytes))) == bytes);
}

TEST(Encoding, ByteOrderMarksAreHonoured) {
  EXPECT_EQ(encode_base64("dray"), "ZHJheQ==");
  EXPECT_EQ(must(to_utf8("\xef\xbb\xbfx")), "x");
  EXPECT_EQ(must(to_utf8(std::string("\xff\xfex\0\xe9\0\x3d\xd8\x00\xde", 10))), "x\xc3\xa9\xf0\x9f\x98\x80");
  EXPECT_EQ(must(to_utf8(std::string("\xfe\xff\0x", 4))), "x");
  EXPECT_THAT(error_of(to_utf8("\xff\xfe\x3d\xd8")), HasSubstr("invalid UTF-16"));
}

}  // namespace
}  // namespace dray::test
