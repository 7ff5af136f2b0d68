#ifndef BLASFACADE_QUOTA_H
#define BLASFACADE_QUOTA_H

/* How many processors' time the process's control groups allow, rounded up, or INT_MAX. */
int processor_quota(void);

#endif
