/* The loops of bulk.py, compiled. They are handed PDFium's functions, so they need no header and no library. */

typedef void *handle;

void glyphs(unsigned (*unicode)(handle, int), int (*box)(handle, int, float *),
            handle page, int count, unsigned *codes, float *boxes)
{
    for (int i = 0; i < count; i++) {
        codes[i] = unicode(page, i);
        box(page, i, boxes + 4 * i);
    }
}

void styles(int (*origin)(handle, int, double *, double *), int (*matrix)(handle, int, float *),
            double (*size)(handle, int), handle page, int count, const int *indices,
            double *origins, float *matrices, double *sizes)
{
    for (int i = 0; i < count; i++) {
        origin(page, indices[i], origins + 2 * i, origins + 2 * i + 1);
        matrix(page, indices[i], matrices + 6 * i);
        sizes[i] = size(page, indices[i]);
    }
}

void unmapped(int (*has_error)(handle, int), handle page, int count, const int *indices, int *errors)
{
    for (int i = 0; i < count; i++)
        errors[i] = has_error(page, indices[i]);
}

void objects(handle (*object)(handle, int), int (*type)(handle), int (*segments)(handle),
             handle parent, int count, int *types, int *sizes)
{
    for (int i = 0; i < count; i++) {
        handle found = object(parent, i);
        types[i] = type(found);
        sizes[i] = segments(found);
    }
}
