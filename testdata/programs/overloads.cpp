// Two overloads, with templates, a method and a lambda inlined into them.

#include <algorithm>
#include <cstdlib>
#include <map>
#include <numeric>
#include <string>
#include <vector>

namespace mill {

struct Wheel {
    unsigned long state = 1;

    unsigned long turn() {
        state = state * 6364136223846793005 + 1442695040888963407;
        return state >> 33;
    }
};

__attribute__((noipa)) unsigned long grind(int count) {
    Wheel wheel;
    std::vector<unsigned long> grains(count);
    std::generate(grains.begin(), grains.end(), [&] { return wheel.turn(); });
    std::sort(grains.begin(), grains.end());
    return std::accumulate(grains.begin(), grains.end(), 0ul);
}

__attribute__((noipa)) unsigned long grind(double count) {
    Wheel wheel;
    std::map<std::string, int> sacks;
    for (int grain = 0; grain < count; grain++) sacks[std::to_string(wheel.turn() % 5000)]++;
    return sacks.size();
}

}  // namespace mill

int main(int count, char **words) {
    unsigned long flour = 0;
    for (int rounds = count > 1 ? std::atoi(words[1]) : 3; rounds > 0; rounds--) {
        flour += mill::grind(300000);
        flour += mill::grind(150000.0);
    }
    return flour == 0;
}
