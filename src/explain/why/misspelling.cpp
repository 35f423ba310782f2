#include "explain/why/misspelling.h"

#include <algorithm>
#include <ranges>

#include "base/lookup.h"
#include "base/text.h"
#include "cel/lexer.h"

namespace dray::explain {
namespace {

using scheduler::DeviceInfo;

using DeviceSpan = std::span<const DeviceInfo* const>;

/// Each correction that is tried means evaluating the selectors on every device.
constexpr std::size_t most_tries = 12;

/// Every driver, domain, name and text that the devices have.
Vocabulary vocabulary_of(DeviceSpan devices) {
  Vocabulary words;
  const auto add = [&](std::string_view word) {
    if (!words.contains(word)) words.emplace(word);
  };
  for (const DeviceInfo* device : devices) {
    add(device->key.pool.driver);
    for (const auto& [name, amount] : *device->spec->capacity) std::ranges::for_each(split(name, '/'), add);
    for (const auto& [name, value] : *device->spec->attributes) {
      std::ranges::for_each(split(name, '/'), add);
      if (const auto* text = std::get_if<SharedString>(&value)) add(*text);
    }
  }
  return words;
}

/// A string, or a field's name, in a selector.
struct SelectorWord {
  std::size_t selector;
  std::size_t offset;
  std::string_view word;
};

std::vector<SelectorWord> words_in(std::span<const api::CelSelector> selectors) {
  std::vector<SelectorWord> selector_words;
  for (std::size_t index = 0; index < selectors.size(); ++index) {
    const std::string& source = selectors[index].expression;
    if (!fleet::Expression::compile(source, fleet::Expression::Dialect::Lenient)) continue;
    const std::vector<cel::Token> tokens = cel::tokenize(source);
    for (std::size_t at = 0; at + 1 < tokens.size(); ++at) {
      const cel::Token& token = tokens[at];
      const bool is_field = token.type == cel::Token::Type::Word && at >= 2 && tokens[at - 1].text.starts_with('.') &&
                            tokens[at - 2].text != "device" && tokens[at + 1].text != "(";
      if (is_field) selector_words.push_back({index, token.offset, token.text});
      if (token.type == cel::Token::Type::Literal && token.value.is(cel::Kind::String)) {
        selector_words.push_back({index, token.offset + 1, token.text.substr(1, token.text.size() - 2)});
      }
    }
  }
  return selector_words;
}

using Corrections = std::map<std::string_view, std::string>;

std::size_t count_matches(std::span<const api::CelSelector> selectors, const std::vector<SelectorWord>& selector_words,
                          const Corrections& corrections, DeviceSpan devices) {
  std::vector<api::CelSelector> corrected(selectors.begin(), selectors.end());
  for (const SelectorWord& each : std::views::reverse(selector_words)) {
    const std::string* better = find_in(corrections, each.word);
    if (better) corrected[each.selector].expression.replace(each.offset, each.word.size(), *better);
  }
  std::vector<const DeviceInfo*> left(devices.begin(), devices.end());
  for (const api::CelSelector& selector : corrected) {
    const auto expression = fleet::Expression::compile(selector.expression, fleet::Expression::Dialect::Lenient);
    std::erase_if(left, [&](const DeviceInfo* device) {
      return !expression || expression->test(device->key.pool.driver, *device->spec) != true;
    });
  }
  return left.size();
}

/// Corrections of one word at a time first, and then the likeliest correction of every unknown word at once.
std::vector<Corrections> corrections_to_try(const std::vector<SelectorWord>& selector_words, const Vocabulary& known) {
  std::vector<Corrections> tries;
  Corrections together;
  for (const SelectorWord& each : selector_words) {
    if (known.contains(each.word) || together.contains(each.word)) continue;
    for (const std::string& near : similar_words(each.word, known)) {
      together.emplace(each.word, near);
      if (tries.size() < most_tries) tries.push_back({{each.word, near}});
    }
  }
  if (together.size() > 1) tries.push_back(together);
  return tries;
}

std::string describe_values(const std::vector<SelectorWord>& selector_words, DeviceSpan devices) {
  std::map<std::string_view, std::set<std::string>> values;
  for (const DeviceInfo* device : devices) {
    const auto note = [&](std::string_view name, const auto& text) {
      name.remove_prefix(name.find('/') + 1);
      if (find_by(selector_words, name, &SelectorWord::word)) values[name].insert(text());
    };
    for (const auto& entry : *device->spec->attributes) note(entry.first, [&] { return api::text_of(entry.second); });
    for (const auto& entry : *device->spec->capacity) note(entry.first, [&] { return entry.second.value.text(); });
  }
  return join(values, "; ", [](const auto& entry) {
    return fmt::format("{} is {}", entry.first, join_some({entry.second.begin(), entry.second.end()}, " or ", 5));
  });
}

}  // namespace

std::string hint_for_selectors(std::span<const api::CelSelector> selectors, DeviceSpan devices) {
  const std::vector<SelectorWord> selector_words = words_in(selectors);
  for (const Corrections& corrections : corrections_to_try(selector_words, vocabulary_of(devices))) {
    const std::size_t matches = count_matches(selectors, selector_words, corrections, devices);
    if (matches == 0) continue;
    const auto text = [](const auto& entry) { return fmt::format(R"("{}" for "{}")", entry.second, entry.first); };
    return fmt::format("did you mean {}? Then {} would match", join(corrections, " and ", text),
                       counted(matches, "device"));
  }
  const std::string present = describe_values(selector_words, devices);
  return present.empty() ? "" : "on the devices in the cluster, " + present;
}

Vocabulary attribute_names(DeviceSpan devices) {
  Vocabulary names;
  for (const DeviceInfo* device : devices) {
    for (const auto& [name, value] : *device->spec->attributes)
      names.insert(fleet::qualified(device->key.pool.driver, name));
  }
  return names;
}

}  // namespace dray::explain
