#include "explain/misspelling.h"

#include <algorithm>
#include <ranges>

#include "base/lookup.h"
#include "base/text.h"
#include "cel/lexer.h"

namespace dray::explain {
namespace {

using Offers = std::span<const Offer* const>;

/// Each try evaluates the selectors on every device.
constexpr std::size_t most_tries = 12;

/// Every driver, domain, name and text that the devices have.
Vocabulary words_of(Offers offers) {
  Vocabulary words;
  const auto add = [&](std::string_view word) {
    if (!words.contains(word)) words.emplace(word);
  };
  for (const Offer* offer : offers) {
    add(offer->key.pool.driver);
    for (const auto& [name, amount] : offer->device->capacity) std::ranges::for_each(split(name, '/'), add);
    for (const auto& [name, value] : offer->device->attributes) {
      std::ranges::for_each(split(name, '/'), add);
      if (const auto* text = std::get_if<std::string>(&value)) add(*text);
    }
  }
  return words;
}

/// A string, or a field's name, in a selector.
struct Mention {
  std::size_t selector;
  std::size_t offset;
  std::string_view word;
};

std::vector<Mention> mentions_in(std::span<const api::CelSelector> selectors) {
  std::vector<Mention> mentions;
  for (std::size_t index = 0; index < selectors.size(); ++index) {
    const std::string& source = selectors[index].expression;
    if (!fleet::Expression::compile(source, fleet::Expression::Dialect::Lenient)) continue;
    const std::vector<cel::Token> tokens = cel::tokenize(source);
    for (std::size_t at = 0; at + 1 < tokens.size(); ++at) {
      const cel::Token& token = tokens[at];
      const bool is_field = token.type == cel::Token::Type::Word && at >= 2 && tokens[at - 1].text.starts_with('.') &&
                            tokens[at - 2].text != "device" && tokens[at + 1].text != "(";
      if (is_field) mentions.push_back({index, token.offset, token.text});
      if (token.type == cel::Token::Type::Literal && token.value.is(cel::Kind::String)) {
        mentions.push_back({index, token.offset + 1, token.text.substr(1, token.text.size() - 2)});
      }
    }
  }
  return mentions;
}

using Corrections = std::map<std::string_view, std::string>;

std::size_t count_matches(std::span<const api::CelSelector> selectors, const std::vector<Mention>& mentions,
                          const Corrections& corrections, Offers offers) {
  std::vector<api::CelSelector> corrected(selectors.begin(), selectors.end());
  for (const Mention& mention : std::views::reverse(mentions)) {
    const std::string* better = find_in(corrections, mention.word);
    if (better) corrected[mention.selector].expression.replace(mention.offset, mention.word.size(), *better);
  }
  std::vector<const Offer*> left(offers.begin(), offers.end());
  for (const api::CelSelector& selector : corrected) {
    const auto expression = fleet::Expression::compile(selector.expression, fleet::Expression::Dialect::Lenient);
    std::erase_if(left, [&](const Offer* offer) {
      return !expression || expression->test(offer->key.pool.driver, *offer->device) != true;
    });
  }
  return left.size();
}

/// One word at a time first, and then the likeliest for every word at once.
std::vector<Corrections> corrections_to_try(const std::vector<Mention>& mentions, const Vocabulary& known) {
  std::vector<Corrections> tries;
  Corrections together;
  for (const Mention& mention : mentions) {
    if (known.contains(mention.word) || together.contains(mention.word)) continue;
    for (const std::string& near : near_words(mention.word, known)) {
      together.emplace(mention.word, near);
      if (tries.size() < most_tries) tries.push_back({{mention.word, near}});
    }
  }
  if (together.size() > 1) tries.push_back(together);
  return tries;
}

std::string values_present(const std::vector<Mention>& mentions, Offers offers) {
  std::map<std::string_view, std::set<std::string>> values;
  for (const Offer* offer : offers) {
    const auto note = [&](std::string_view name, const auto& text) {
      name.remove_prefix(name.find('/') + 1);
      if (find_by(mentions, name, &Mention::word)) values[name].insert(text());
    };
    for (const auto& entry : offer->device->attributes) note(entry.first, [&] { return api::text_of(entry.second); });
    for (const auto& entry : offer->device->capacity) note(entry.first, [&] { return entry.second.value.text(); });
  }
  return join(values, "; ", [](const auto& entry) {
    return fmt::format("{} is {}", entry.first, join_some({entry.second.begin(), entry.second.end()}, " or ", 5));
  });
}

}  // namespace

std::string advice_on(std::span<const api::CelSelector> selectors, Offers offers) {
  const std::vector<Mention> mentions = mentions_in(selectors);
  for (const Corrections& corrections : corrections_to_try(mentions, words_of(offers))) {
    const std::size_t matches = count_matches(selectors, mentions, corrections, offers);
    if (matches == 0) continue;
    const auto text = [](const auto& entry) { return fmt::format(R"("{}" for "{}")", entry.second, entry.first); };
    return fmt::format("did you mean {}? Then {} would match", join(corrections, " and ", text),
                       counted(matches, "device"));
  }
  const std::string present = values_present(mentions, offers);
  return present.empty() ? "" : "on today's devices, " + present;
}

Vocabulary attribute_names(Offers offers) {
  Vocabulary names;
  for (const Offer* offer : offers) {
    for (const auto& [name, value] : offer->device->attributes)
      names.insert(fleet::qualified(offer->key.pool.driver, name));
  }
  return names;
}

}  // namespace dray::explain
