/* Complex division over the whole range of doubles. */
#include <math.h>

#include "internal.h"

/* Brings the larger part near 1, and returns the power of two that it took out. */
static int normalize(Complex *number) {
    double size = fmax(fabs(number->re), fabs(number->im));
    int exponent = isfinite(size) && size != 0 ? ilogb(size) : 0;
    *number = (Complex){scalbn(number->re, -exponent), scalbn(number->im, -exponent)};
    return exponent;
}

/* By Smith's formula, which gives 0 for an infinite divisor. */
Complex divide_any(Complex x, Complex by) {
    if (fabs(by.im) > fabs(by.re)) x = (Complex){x.im, -x.re}, by = (Complex){by.im, -by.re};
    if (by.im == 0) return (Complex){x.re / by.re, x.im / by.re};
    int exponent = normalize(&x) - normalize(&by);
    double ratio = by.im / by.re, divisor = by.re + by.im * ratio;
    return (Complex){scalbn((x.re + x.im * ratio) / divisor, exponent),
                     scalbn((x.im - x.re * ratio) / divisor, exponent)};
}
