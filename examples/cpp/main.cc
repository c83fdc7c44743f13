#include <cuboid/client.h>

#include <cmath>
#include <iostream>

using cuboid::sdk::Client;
using cuboid::sdk::Matrix;

int main(int argc, char** argv) {
  try {
    Client db(argc > 1 ? argv[1] : "127.0.0.1:7470");
    db.Upload("V", {.rows = 3,
                    .cols = 2,
                    .cells = Matrix::Dense{1, 2, 2, 4, 3, 6},
                    .row_labels = std::vector<std::string>{"ann", "bob", "eve"}});
    db.Execute("CALL gnmf(V, rank => $k) INTO W, H; LET fit = W @ H;", {{"k", 1}});

    const Matrix fit = db.Download("fit");
    std::cout << fit.rows << " by " << fit.cols << '\n';
    const auto table = db.Query("SELECT row, value FROM fit WHERE col = 1");
    for (const auto& row : table.rows)
      std::cout << std::get<std::string>(row[0]) << ' ' << std::round(std::get<double>(row[1]))
                << '\n';
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
