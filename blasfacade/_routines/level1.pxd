from blasfacade._core.elementwise cimport Elementwise
from blasfacade._core.reducing cimport Reducing
