// src/main.pyxc with std::unordered_map. Its strings are views, since a Dict does not copy its keys either.
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <unordered_map>
#include <vector>

static long lap() {
    static std::chrono::steady_clock::time_point last;
    auto before = last;
    last = std::chrono::steady_clock::now();
    return std::chrono::nanoseconds(last - before).count();
}

static long scatter(long n) {
    uint64_t bits = uint64_t(n + 1) * 0xD1342543DE82EF95;
    bits = (bits ^ bits >> 29) * 0xAF251AF3B0F025B5;
    return long((bits ^ bits >> 32) >> 1);
}

static std::string_view spell(const char *format, long n) {
    char text[32];
    snprintf(text, sizeof text, format, n);
    return strdup(text);
}

template <class K> static void measure(const std::vector<K> &keys, long rounds) {
    long count = keys.size() / 2, sum = 0, spent[5] = {};
    const K *present = keys.data(), *absent = present + count;
    for (long round = 0; round < rounds; round++) {
        lap();
        {
            std::unordered_map<K, long> dict;
            for (long at = 0; at < count; at++) dict[present[at]] = at;
            spent[0] += lap();
            for (long at = 0; at < count; at++) sum += dict.at(present[at]);
            spent[1] += lap();
            for (long at = 0; at < count; at++) sum += dict.count(absent[at]);
            spent[2] += lap();
            for (auto &entry : dict) sum += entry.second;
            spent[3] += lap();
            for (long at = 0; at < count; at++) dict.erase(present[at]);
            sum += dict.size();
        }
        spent[4] += lap();
    }
    for (long nanoseconds : spent) printf("%f ", double(nanoseconds) / (count * rounds));
    printf("%ld\n", sum);
}

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    std::string_view pattern = argv[1];
    long count = atol(argv[2]), rounds = atol(argv[3]);
    std::vector<long> numbers;
    std::vector<std::string_view> names;
    for (long n = 0; n < 2 * count; n++) {
        if (pattern == "sequential") numbers.push_back(n);
        else if (pattern == "strided") numbers.push_back(n << 20);
        else if (pattern == "random") numbers.push_back(scatter(n));
        else if (pattern == "numbered-text") names.push_back(spell("key%ld", n));
        else names.push_back(spell("%lx", scatter(n) >> 3));
    }
    if (!numbers.empty()) measure(numbers, rounds);
    else measure(names, rounds);
}
