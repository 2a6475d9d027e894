;;; Start the entry TCB_ENTRY of launch.json with a breakpoint at TCB_LINE of TCB_FILE, and say where dap-mode goes.  -*- lexical-binding: t -*-
(package-initialize)
(require 'dap-mode)
(require 'dap-launch)
(require 'dap-ui)

;; This is all that VS Code's extension does for an entry of its type.
(dap-register-debug-provider
 "lldb-dap"
 (lambda (entry)
   (plist-put entry :dap-server-path
              (cons (plist-get entry :debugAdapterExecutable) (append (plist-get entry :debugAdapterArgs) nil)))))

(let ((project default-directory) (deadline (+ (float-time) 120)) stopped)
  (setq dap-auto-configure-features nil lsp-auto-guess-root t)
  (advice-add 'lsp-workspace-root :override (lambda (&rest _) (directory-file-name project)))
  (find-file (getenv "TCB_FILE"))
  (forward-line (1- (string-to-number (getenv "TCB_LINE"))))
  (dap-breakpoint-add)
  (goto-char (point-min))
  (add-hook 'dap-stack-frame-changed-hook
            (lambda (&rest _) (when buffer-file-name (setq stopped (format "%s:%d" buffer-file-name (line-number-at-pos))))))
  (dap-debug (cdr (assoc (getenv "TCB_ENTRY") (dap-launch-find-parse-launch-json))))
  (while (and (not stopped) (< (float-time) deadline))
    (accept-process-output nil 0.05))
  (princ (format "stopped at %s\n" stopped))
  (kill-emacs (if stopped 0 1)))
