/* The loops of batch_calls.py. They receive PDFium's functions as arguments, so they need no header and no library. */

typedef void *Handle;
typedef struct { float left, top, right, bottom; } Box;
typedef struct { float a, b, c, d, e, f; } Matrix;
typedef struct { double x, y; } Point;

void glyphs(unsigned (*unicode)(Handle, int), int (*box)(Handle, int, Box *),
            Handle page, int count, unsigned *codes, Box *boxes)
{
    for (int i = 0; i < count; i++) {
        codes[i] = unicode(page, i);
        box(page, i, boxes + i);
    }
}

void styles(int (*origin)(Handle, int, double *, double *), int (*matrix)(Handle, int, Matrix *),
            double (*size)(Handle, int), Handle page, int count, const int *indices,
            Point *origins, Matrix *matrices, double *sizes)
{
    for (int i = 0; i < count; i++) {
        origin(page, indices[i], &origins[i].x, &origins[i].y);
        matrix(page, indices[i], matrices + i);
        sizes[i] = size(page, indices[i]);
    }
}

void unmapped(int (*has_error)(Handle, int), Handle page, int count, const int *indices, int *errors)
{
    for (int i = 0; i < count; i++)
        errors[i] = has_error(page, indices[i]);
}

void objects(Handle (*object)(Handle, int), int (*type)(Handle), int (*segments)(Handle),
             Handle parent, int count, int *types, int *sizes)
{
    for (int i = 0; i < count; i++) {
        Handle found = object(parent, i);
        types[i] = type(found);
        sizes[i] = segments(found);
    }
}
