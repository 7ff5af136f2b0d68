from blasfacade._core.elementwise cimport Elementwise
from blasfacade._core.level3 cimport Level3
