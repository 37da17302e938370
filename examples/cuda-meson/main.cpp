#include <iostream>

int count_points(int radius);

int main() {
    int points = count_points(1000);
    if (points < 0) {
        std::cerr << "the kernel did not run\n";
        return 1;
    }
    std::cout << points << " lattice points lie within 1000 of the origin\n";
}
