/* Repeats a cuBLAS call with no interpreter in the loop. Every argument is an integer or a pointer,
 * and on x86-64 and AArch64 Linux a function ignores those beyond its own. */
typedef long long word;
typedef int (*routine)(word, word, word, word, word, word, word, word, word, word, word, word, word,
                       word);

int repeat(routine call, const word *w, int count) {
    int status = 0;
    while (count-- && !status)
        status = call(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11],
                      w[12], w[13]);
    return status;
}
