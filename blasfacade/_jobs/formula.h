/* What a Formula computes, on the host or in a kernel. Floats are computed in double precision, and
   rounded once when they are stored. */
#ifndef BLASFACADE_FORMULA_H
#define BLASFACADE_FORMULA_H
#include "number.h"

#ifndef __CUDACC_RTC__
#include <math.h>
#endif

NUMERIC Quantity complex_product(Quantity a, Quantity b) {
    return complex_number(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

/* By Smith's method, which never squares the divisor. */
static inline Quantity complex_quotient(Quantity a, Quantity b) {
    if (b.re == 0 && b.im == 0) return complex_number(a.re / fabs(b.re), a.im / fabs(b.re));
    if (fabs(b.re) < fabs(b.im)) a = complex_number(a.im, -a.re), b = complex_number(b.im, -b.re);
    const double ratio = b.im / b.re, size = b.re + b.im * ratio;
    return complex_number((a.re + a.im * ratio) / size, (a.im - a.re * ratio) / size);
}

static inline Quantity complex_power(Quantity a, Quantity b) {
    enum { MOST_FACTORS = 100 }; /* up to which products are more accurate than logarithms */
    if (b.im == 0 && fabs(b.re) < MOST_FACTORS && b.re == (int)b.re) {
        Quantity power = real_number(1);
        for (int left = fabs(b.re), is_first = 1; left; left >>= 1, a = complex_product(a, a))
            if (left & 1) power = is_first ? a : complex_product(power, a), is_first = 0;
        return b.re < 0 ? complex_quotient(real_number(1), power) : power;
    }
    if (a.re == 0 && a.im == 0 && b.re > 0) return real_number(0);
    const Quantity exponent =
        complex_product(complex_number(log(hypot(a.re, a.im)), atan2(a.im, a.re)), b);
    return complex_number(exp(exponent.re) * cos(exponent.im), exp(exponent.re) * sin(exponent.im));
}

static inline double real_power(double a, double b) {
    return b == 2 ? a * a : b == 0.5 && a > 0 ? sqrt(a) : pow(a, b);
}

static inline Index whole_power(unsigned long long a, unsigned long long b) {
    unsigned long long power = 1;
    for (; b > 0; b >>= 1, a *= a)
        if (b & 1) power *= a;
    return power;
}

NUMERIC double largest_part(Quantity z) {
    return fabs(z.im) > fabs(z.re) ? fabs(z.im) : fabs(z.re);
}

/* z / |z|, or 1 for zero. */
NUMERIC Quantity direction_of(Quantity z) {
    if (z.re == 0 && z.im == 0) return real_number(1);
    const double scale = largest_part(z), re = z.re / scale, im = z.im / scale;
    const double length = sqrt(re * re + im * im);
    return complex_number(re / length, im / length);
}

typedef struct { Quantity cosine, sine, radius; } Rotation;

/* The one that takes (f, g) to (radius, 0), with the conventions of reference BLAS. */
static inline Rotation rotation_of(Quantity f, Quantity g, int is_complex) {
    Rotation made = {real_number(1), real_number(0), f};
    if (g.re == 0 && g.im == 0) return made;
    /* The radius has the direction of f, or for real numbers the sign of the larger. */
    const double sign = copysign(1., fabs(f.re) > fabs(g.re) ? f.re : g.re);
    const Quantity unit = is_complex ? direction_of(f) : real_number(sign);
    const double scale = largest_part(g) > largest_part(f) ? largest_part(g) : largest_part(f);
    const double size = f.re / scale * unit.re + f.im / scale * unit.im;
    const Quantity other = complex_number(g.re / scale, -g.im / scale);
    /* The largest term is about 1. */
    const double length = sqrt(size * size + other.re * other.re + other.im * other.im);
    const Quantity sine = complex_product(unit, other);
    made.cosine = real_number(size / length + 0.0);
    made.sine = complex_number(sine.re / length, sine.im / length);
    made.radius = complex_number(unit.re * length * scale, unit.im * length * scale);
    return made;
}

/* `re` tells a large unsigned number from a negative one with the same bits. */
NUMERIC Quantity with_integers(int op, Quantity a, Quantity b) {
    const unsigned long long wrapping = a.whole;
    const Index difference = wrapping - b.whole;
    switch (op) {
    case ABSOLUTE: return whole_number(a.re < 0 ? -wrapping : wrapping);
    case PLUS: return whole_number(wrapping + b.whole);
    case MINUS: return whole_number(difference);
    case TIMES: return whole_number(wrapping * b.whole);
    case POWER: return whole_number(whole_power(wrapping, b.whole));
    case BIT_AND: return whole_number(a.whole & b.whole);
    case BIT_OR: return whole_number(a.whole | b.whole);
    case LESS: return whole_number(a.re < b.re || (a.re == b.re && difference < 0));
    case AT_MOST: return whole_number(a.re < b.re || (a.re == b.re && difference <= 0));
    default: return whole_number((a.re == b.re && difference == 0) == (op == EQUAL));
    }
}

/* Complex numbers are ordered by their real parts first, as in NumPy. */
NUMERIC Quantity with_floats(int op, int is_complex, Quantity a, Quantity b) {
    const int is_less = a.re < b.re && a.im == a.im && b.im == b.im;
    switch (op) {
    case IMAGINARY: return real_number(a.im);
    case ABSOLUTE: return real_number(is_complex ? hypot(a.re, a.im) : fabs(a.re));
    case PLUS: return complex_number(a.re + b.re, a.im + b.im);
    case MINUS: return complex_number(a.re - b.re, a.im - b.im);
    case TIMES: return is_complex ? complex_product(a, b) : real_number(a.re * b.re);
    case OVER: return is_complex ? complex_quotient(a, b) : real_number(a.re / b.re);
    case POWER: return is_complex ? complex_power(a, b) : real_number(real_power(a.re, b.re));
    case LESS: return whole_number(is_less || (is_complex && a.re == b.re && a.im < b.im));
    case AT_MOST: return whole_number(is_less || (a.re == b.re && a.im <= b.im));
    case EQUAL: case UNEQUAL: return whole_number((a.re == b.re && a.im == b.im) == (op == EQUAL));
    default: {
        const Rotation made = rotation_of(a, b, is_complex);
        return op == COSINE ? made.cosine : op == SINE ? made.sine : made.radius;
    }
    }
}

NUMERIC int operands_of(int op) {
    return op == SELECT ? 3 : op == ASSIGN || op == IMAGINARY || op == ABSOLUTE ? 1 : 2;
}

NUMERIC RawNumber parts_of(const Formula *job, int place, Index offset) {
    const char *cell = job->cells[place];
    return cell ? load_parts(cell + offset, job->kinds[place]) : job->given[place - 1];
}

NUMERIC Quantity operand_of(const Formula *job, int place) {
    return decode(parts_of(job, place, 0), job->kinds[place]);
}

/* The two halves of an op up to SCATTER, with `a` and the result so many bytes further on. */
NUMERIC RawNumber pick_up(const Formula *job, Index from) {
    if (job->op == GATHER) from += operand_of(job, 2).whole * job->stride;
    const RawNumber raw = parts_of(job, 1, from);
    const int is_alike = !((job->kinds[0] ^ job->kinds[1]) & ~(SWAPPED | UNALIGNED));
    return is_alike ? raw : encode(decode(raw, job->kinds[1]), job->kinds[0]);
}

NUMERIC void put_down(const Formula *job, Index to, RawNumber raw) {
    if (job->op == SCATTER) to += operand_of(job, 2).whole * job->stride;
    store_parts(job->cells[0] + to, job->kinds[0], raw);
}

NUMERIC void move_number(const Formula *job, Index to, Index from) {
    put_down(job, to, pick_up(job, from));
}

NUMERIC void evaluate(const Formula *job) {
    if (job->op <= SCATTER) return move_number(job, 0, 0);
    const Quantity a = operand_of(job, 1), b = operands_of(job->op) > 1 ? operand_of(job, 2) : a;
    Quantity result;
    if (job->op == SELECT) result = is_true(a) ? b : operand_of(job, 3);
    else if (job->domain == INTEGERS) result = with_integers(job->op, a, b);
    else result = with_floats(job->op, job->domain == COMPLEXES, a, b);
    store_parts(job->cells[0], job->kinds[0], encode(result, job->kinds[0]));
}

#endif
