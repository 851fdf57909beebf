//! Mounts the kernel's model through FUSE, so that the agent meets it with real system calls.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, UNIX_EPOCH};

use fuser::{
    BackgroundSession, Errno, FileAttr, FileHandle, FileType, Filesystem, FopenFlags, Generation,
    INodeNo, LockOwner, OpenFlags, Owner, ReplyAttr, ReplyData, ReplyDirectory, ReplyEmpty,
    ReplyEntry, ReplyOpen, ReplyWrite, Request, WriteFlags,
};
use tempfile::TempDir;

use super::tsm_kernel::Kernel;

/// A directory's inode is its ID times this, and its files' inodes follow.
const INODES_PER_DIRECTORY: u64 = 16;

pub struct StandIn {
    kernel: Arc<Mutex<Kernel>>,
    _session: BackgroundSession,
    mount_point: TempDir,
}

impl StandIn {
    pub fn mount(kernel: Kernel) -> Self {
        let (kernel, mount_point) = (Arc::new(Mutex::new(kernel)), tempfile::tempdir().unwrap());
        let configfs = Configfs { kernel: kernel.clone(), open_files: Mutex::default() };
        let _session = fuser::spawn_mount(configfs, &mount_point, &fuser::Config::default())
            .expect("this user may mount a FUSE file system");
        Self { kernel, _session, mount_point }
    }

    pub fn path(&self) -> &Path {
        self.mount_point.path()
    }

    pub fn kernel(&self) -> MutexGuard<'_, Kernel> {
        self.kernel.lock().unwrap()
    }
}

struct Configfs {
    /// The one lock over all directories.
    kernel: Arc<Mutex<Kernel>>,
    /// By handle. As in configfs, the first read fills the buffer that later ones are served from.
    open_files: Mutex<Vec<Option<Vec<u8>>>>,
}

impl Configfs {
    fn kernel(&self) -> MutexGuard<'_, Kernel> {
        self.kernel.lock().unwrap()
    }

    fn file(&self, INodeNo(inode): INodeNo) -> (u64, &'static str) {
        let index = inode % INODES_PER_DIRECTORY - 1;
        (inode / INODES_PER_DIRECTORY, self.kernel().attributes()[index as usize])
    }
}

impl Filesystem for Configfs {
    fn lookup(&self, _: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEntry) {
        let kernel = self.kernel();
        let inode = if parent == INodeNo::ROOT {
            kernel.find(name).map(|id| id * INODES_PER_DIRECTORY)
        } else {
            let index = kernel.attributes().iter().position(|attribute| name == *attribute);
            index.map(|index| parent.0 + 1 + index as u64)
        };
        answer_entry(reply, inode.ok_or(libc::ENOENT));
    }

    fn getattr(&self, _: &Request, inode: INodeNo, _: Option<FileHandle>, reply: ReplyAttr) {
        reply.attr(&Duration::ZERO, &attributes(inode));
    }

    fn mkdir(
        &self,
        _: &Request,
        _: INodeNo,
        name: &OsStr,
        _: u32,
        _: u32,
        _: Owner,
        reply: ReplyEntry,
    ) {
        answer_entry(reply, self.kernel().mkdir(name).map(|id| id * INODES_PER_DIRECTORY));
    }

    fn rmdir(&self, _: &Request, _: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        self.kernel().directories.retain(|_, directory| directory.name != name);
        reply.ok();
    }

    fn unlink(&self, _: &Request, _: INodeNo, _: &OsStr, reply: ReplyEmpty) {
        reply.error(Errno::EPERM);
    }

    fn readdir(
        &self,
        _: &Request,
        _: INodeNo,
        _: FileHandle,
        after: u64,
        mut reply: ReplyDirectory,
    ) {
        for (id, directory) in self.kernel().directories.range(after + 1..) {
            let inode = INodeNo(id * INODES_PER_DIRECTORY);
            if reply.add(inode, *id, FileType::Directory, &directory.name) {
                break;
            }
        }
        reply.ok();
    }

    fn open(&self, _: &Request, _: INodeNo, _: OpenFlags, _: bool, reply: ReplyOpen) {
        let mut open_files = self.open_files.lock().unwrap();
        open_files.push(None);
        reply.opened(FileHandle(open_files.len() as u64 - 1), FopenFlags::FOPEN_DIRECT_IO);
    }

    fn read(
        &self,
        _: &Request,
        inode: INodeNo,
        handle: FileHandle,
        offset: u64,
        size: u32,
        _: OpenFlags,
        _: Option<LockOwner>,
        reply: ReplyData,
    ) {
        let (id, attribute) = self.file(inode);
        let buffer = &mut self.open_files.lock().unwrap()[handle.0 as usize];
        match buffer.take().map_or_else(|| self.kernel().read(id, attribute), Ok) {
            Ok(content) => {
                let rest = buffer.insert(content).get(offset as usize..).unwrap_or_default();
                // A page at a time, so that a reader has to loop.
                reply.data(&rest[..rest.len().min(size as usize).min(4096)]);
            }
            Err(errno) => reply.error(Errno::from_i32(errno)),
        }
    }

    fn write(
        &self,
        _: &Request,
        inode: INodeNo,
        _: FileHandle,
        _: u64,
        data: &[u8],
        _: WriteFlags,
        _: OpenFlags,
        _: Option<LockOwner>,
        reply: ReplyWrite,
    ) {
        let (id, attribute) = self.file(inode);
        match self.kernel().write(id, attribute, data) {
            Ok(()) => reply.written(data.len() as u32),
            Err(errno) => reply.error(Errno::from_i32(errno)),
        }
    }

    /// FUSE's synchronous part of closing a file.
    fn flush(&self, _: &Request, inode: INodeNo, _: FileHandle, _: LockOwner, reply: ReplyEmpty) {
        if let (id, "inblob") = self.file(inode) {
            self.kernel().close_inblob(id);
        }
        reply.ok();
    }
}

fn answer_entry(reply: ReplyEntry, inode: Result<u64, i32>) {
    match inode {
        Ok(inode) => reply.entry(&Duration::ZERO, &attributes(INodeNo(inode)), Generation(0)),
        Err(errno) => reply.error(Errno::from_i32(errno)),
    }
}

fn attributes(ino: INodeNo) -> FileAttr {
    let is_directory = ino == INodeNo::ROOT || ino.0.is_multiple_of(INODES_PER_DIRECTORY);
    FileAttr {
        ino,
        size: 0,
        blocks: 0,
        atime: UNIX_EPOCH,
        mtime: UNIX_EPOCH,
        ctime: UNIX_EPOCH,
        crtime: UNIX_EPOCH,
        kind: if is_directory { FileType::Directory } else { FileType::RegularFile },
        perm: 0o755,
        nlink: 1,
        uid: 0,
        gid: 0,
        rdev: 0,
        flags: 0,
        blksize: 4096,
    }
}
